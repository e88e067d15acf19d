"""Shapley contributions of a fitted model's predictions, as the library shap lays them out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapwood.analysis.saved_study import StudyModel
from gapwood.core.outcomes import family_of
from gapwood.decide.shapley import LEAST_EVALS, MAX_EVALS, Games
from gapwood.parallel import progress_bar
from gapwood.settings import check_count
from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema
from gapwood.table.typical import with_typical_row

MOST_BACKGROUND = 1000


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    exposure: Any = None,
    max_evals: int = MAX_EVALS,
    progress: bool | None = None,
) -> Any:
    """How much each cell adds to its row's prediction, by the Shapley values of the whole model.

    A row is set against the model's typical row, which has each training column's median or
    commonest label. A gap is a value like any other, so its contribution is that of being missing
    rather than typical.

    Parameters
    ----------
    model : fitted estimator
        Any of gapwood's, or a study's model. With `background`, also another library's.
    X : DataFrame, array, dict or list of records
        Rows with the training columns. Gaps and text are fine.
    background : table, default=None
        Up to 1,000 rows to average over, in place of the typical row. Time grows in line with them.
    exposure : float or array-like of shape (rows,), default=None
        As in `predict`.
    max_evals : int, default=1024
        The most predictions for a row against each background row. Fewer are made once its three
        leading contributions are settled. Of a row with more than a quarter as many columns, the
        least used are valued as one, and share that by `feature_importances_`.
    progress : bool, default=None
        Whether a long run shows a bar. None shows it in a terminal only.

    Returns
    -------
    shap.Explanation
        `values` is (rows, columns), and each row's sum plus its `base_values` is its prediction.
        For two classes that is the log odds of `classes_[1]`, and for survival those of the event
        by the model's horizon. More classes add a last axis, with each one's log odds against the
        rest. `error_std` has the standard errors, and `display_data` says "missing" for a gap.

    References
    ----------
    .. [1] Lundberg, S. M. and Lee, S.-I. (2017). A unified approach to interpreting model
       predictions. Advances in Neural Information Processing Systems, 30.
    .. [2] Covert, I. and Lee, S.-I. (2021). Improving KernelSHAP: practical Shapley value
       estimation using linear regression. Proceedings of AISTATS, 24.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_diabetes
    >>> import gapwood
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = gapwood.BayesianForestRegressor(n_trees=20, random_state=0).fit(X, y)
    >>> found = gapwood.explain(model, X[:5])
    >>> found.values.shape
    (5, 10)
    >>> np.allclose(found.base_values + found.values.sum(axis=1), model.predict(X[:5]))
    True
    """
    from shap import Explanation  # which is slow to import, and which reasons do not need

    check_count("max_evals", max_evals, LEAST_EVALS)
    if type(model) is StudyModel:
        X, background = (own if own is None else model.read(own) for own in (X, background))
        exposure = model.study_.exposure_in(X) if exposure is None else exposure
        model = replace(model.study_, reading=None, exposure=None).applied_to(model.estimator_)
    games, family = games_of(model, frame := as_frame(X), background), family_of(model)
    sizes = family.exposures(exposure, len(frame))
    names = [str(label) for label in family.labels]
    if len(names) <= 2:
        games = replace(games, outputs=np.full(len(frame), len(names) - 1))
    parts = []
    with progress_bar(len(frame), "Explaining", progress) as bar:
        for rows, found in games.chunks(max_evals):
            parts.append([(own.T * sizes[rows]).T for own in found])
            bar.advance(len(rows))
    values, base, errors = (
        np.concatenate(own)[..., 0] if len(names) <= 2 else np.concatenate(own)
        for own in zip(*parts, strict=True)
    )
    shown = games.table.iloc[: len(frame)]
    displayed = shown.to_numpy(object, copy=True)
    displayed[shown.isna().to_numpy()] = _Gap("nan")
    return Explanation(
        values,
        base_values=base,
        data=_schema(model, shown).encode(shown),
        display_data=displayed,
        feature_names=[str(name) for name in shown.columns],
        output_names=names if len(names) > 2 else None,
        error_std=errors,
    )


def games_of(model: Any, X: pd.DataFrame, background: Any = None) -> Games:
    """The rows of X against the background, or else the model's typical row."""
    check_is_fitted(model)
    if not hasattr(model, "predict"):
        raise TypeError(f"{type(model).__name__} makes no predictions to explain.")
    if background is None and getattr(model, "typical_", None) is None:
        raise ValueError(
            "The model has no typical row to set others against: it is another library's, or was "
            "saved by an earlier release. Fit it again, or give gapwood.explain a background."
        )
    family, schema = family_of(model), _schema(model, X)

    def play(frame: pd.DataFrame) -> np.ndarray:
        return family.additive(family.outputs(model, frame))

    if background is None:
        table = with_typical_row(schema.aligned(X), schema, model.typical_)
    elif len(background := as_frame(background)) > MOST_BACKGROUND:
        raise ValueError(
            f"The background has {len(background):,} rows. The limit is {MOST_BACKGROUND:,}."
        )
    else:
        table = pd.concat([schema.aligned(X), schema.aligned(background)], ignore_index=True)
    importance = getattr(model, "feature_importances_", np.ones(table.shape[1]))
    return Games(play, table, len(table) - len(X), np.asarray(importance, float))


def _schema(model: Any, X: pd.DataFrame) -> Schema:
    return getattr(model, "schema_", None) or Schema.learn(X)


class _Gap(float):
    """NaN under a plainer name. Text in its place would make shap plot numbers as labels."""

    def __repr__(self) -> str:
        return "missing"
