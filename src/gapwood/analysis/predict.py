"""A saved model's predictions for the rows of a new file, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gapwood.analysis.contributions import games_of
from gapwood.analysis.predictions import (
    Policy,
    Predicted,
    numbered,
    predict_rows,
    prediction_columns,
)
from gapwood.analysis.reasons import find_reasons, reason_columns, typical_texts
from gapwood.analysis.saved_study import NO_IMPUTER
from gapwood.core.outcomes import family_of
from gapwood.settings import check_level
from gapwood.storage.files import ModelFile
from gapwood.table.drift import ColumnProfile, DriftWatch, rough_profile
from gapwood.table.reading import ColumnRule, Decision, Reading, Table, read_chunks
from gapwood.table.reading.words import find_name, places

_CHUNK_CELLS, _CHUNK_ROWS = 2_000_000, 20_000
_OTHER_ROWS = "--before needs the same rows in the same order, with only gaps filled since."


class Scorer:
    """Once `score` has run to its end, `drift` and `decisions` are those of the whole file."""

    def __init__(
        self,
        saved: ModelFile,
        level: float | None = None,
        n_jobs: int | None = None,
        horizon: float | None = None,
    ) -> None:
        self.model, self.study = saved.model(), saved.extra("study")
        if not hasattr(self.model, "predict"):
            raise ValueError(f"{saved.path} holds an imputer, which only Python can use.")
        self.model.set_params(n_jobs=n_jobs)
        if horizon is not None:
            if family_of(self.model).horizon is None:
                raise ValueError("--horizon is for a model of the time to an event.")
            self.model.set_params(horizon=horizon)
        self.policy = _at_level(self.study.policy if self.study else Policy(), level)
        if self.study:  # the file's reader has applied the rules by then
            self.model = replace(self.study, reading=None).applied_to(self.model)
            self.policy = replace(self.policy, prevalence=None)  # the model corrects for it
        self.profile = self.study.profile if self.study else _own_profile(self.model)
        self.exposure = self.study.exposure if self.study else None
        self.drift = DriftWatch(self.profile)
        self.decisions: tuple[Decision, ...] = ()
        self.absent_identifiers: list[str] = []

    def score(
        self,
        file: Path,
        ids: Sequence[str] = (),
        *,
        reasons: bool = False,
        collect: bool = False,
        before: Path | None = None,
        **options: Any,
    ) -> Iterator[pd.DataFrame]:
        """`ids` are the columns to copy. `options` are those of `read_table`.

        `before` holds the same rows before some of their gaps were filled.
        """
        if (collect or before) and self.study is None:
            raise ValueError(NO_IMPUTER)
        collector = self.study.collector(self.model.estimator_) if collect or before else None
        earlier = self._chunks(before, ids, options) if before else None
        copied = None
        for chunk, X, predicted in self.predictions(file, ids, **options):
            assert chunk.typed is not None
            if copied is None:
                copied = self._copied(list(chunk.typed.columns), chunk.reading, ids)
            X, sizes = X.reset_index(drop=True), self._exposures(chunk)
            if earlier:
                predicted = self._after_collecting(predicted, next(earlier, None), chunk, X, sizes)
            parts = [prediction_columns(predicted, family_of(self.model), self.policy)]
            if reasons:
                parts.append(self._reasons(X, sizes, predicted.mean, parts[0]))
            if collector and collect:
                parts.append(collector.work_list(X, sizes).by_row(len(X)))
            yield numbered(chunk.rows, chunk.typed[copied], pd.concat(parts, axis=1))
        if earlier and next(earlier, None):
            raise ValueError(_OTHER_ROWS)

    def _after_collecting(
        self,
        plain: Predicted,
        earlier: tuple[Table, pd.DataFrame] | None,
        chunk: Table,
        X: pd.DataFrame,
        exposure: np.ndarray,
    ) -> Predicted:
        if earlier is None or len(earlier[1]) != len(X):
            raise ValueError(_OTHER_ROWS)
        was, now = map(self.model.schema_.encode, (earlier[1], X))
        if len(changed := np.argwhere(~np.isnan(was) & (was != now))):
            row, j = changed[0]
            raise ValueError(
                f"{X.columns[j]!r} in row {chunk.rows[row]:,} is not as it was. {_OTHER_ROWS}"
            )
        family = family_of(self.model)
        given = {"exposure": exposure} if self.exposure else {}
        mean = self.model.predict_collected(earlier[1].reset_index(drop=True), X, **given)
        lower, upper = (family.moved(bound, plain.mean, mean) for bound in plain[1:3])
        return Predicted(mean, lower, upper, plain.uncertainty)

    def _reasons(
        self, X: pd.DataFrame, exposure: np.ndarray, mean: np.ndarray, decided: pd.DataFrame
    ) -> pd.DataFrame:
        model = self.model.estimator_ if self.study else self.model
        family, mean = self.policy.watched(family_of(model)), mean.reshape(len(X), -1)
        found = find_reasons(games_of(model, X), outputs := family.focus(mean), exposure)
        return reason_columns(found, X, typical_texts(model), family, outputs, decided, mean)

    def predictions(
        self, file: Path, ids: Sequence[str] = (), **options: Any
    ) -> Iterator[tuple[Table, pd.DataFrame, Predicted]]:
        """Each chunk, with the model's columns of it and the model's own figures."""
        for chunk, X in self._chunks(file, ids, options):
            sizes = {"exposure": self._exposures(chunk)} if self.exposure else {}
            predicted = predict_rows(self.model, X, self.policy.level, **sizes)
            self.drift.add(X)
            self.decisions = chunk.reading.decisions
            yield chunk, X, predicted

    def _exposures(self, chunk: Table) -> np.ndarray:
        if self.exposure is None:
            return np.ones(len(chunk.frame))
        name = self.exposure.name
        if (wrong := ~(chunk.frame[name] > 0).to_numpy()).any():
            row = chunk.rows[wrong.argmax()]
            raise ValueError(f"The exposure {name!r} must be above 0, and is not in row {row:,}.")
        return chunk.frame[name].to_numpy(float)

    def _chunks(
        self, file: Path, ids: Sequence[str], options: dict[str, Any]
    ) -> Iterator[tuple[Table, pd.DataFrame]]:
        reading = predictors = self._reading(file, ids, options)
        if self.exposure:
            reading = replace(reading, columns=(*reading.columns, self.exposure))
        size = min(max(_CHUNK_CELLS // len(reading.columns), 1), _CHUNK_ROWS)
        for chunk in read_chunks(file, reading, chunk_rows=size, as_typed=True, **options):
            yield chunk, self._inputs(chunk, predictors)

    def _reading(self, file: Path, ids: Sequence[str], options: dict[str, Any]) -> Reading:
        if self.study and self.study.reading:
            return self.study.reading
        schema = self.model.schema_
        names = [str(name) for name in schema.names]
        if not schema.named:
            first = next(read_chunks(file, Reading(()), chunk_rows=1, **options))
            found = list(first.frame.columns)
            skipped = {find_name(name, found) for name in ids}
            names = [name for name in found if name not in skipped]
            if len(names) != len(schema.columns):
                raise ValueError(
                    f"The model was fitted to an array, so it takes {len(schema.columns):,} "
                    f"columns by position, but {file} has {len(names):,}. Name the others in --id."
                )
        if len(set(names)) < len(names):
            raise ValueError("Some of the model's columns have one name as text. Use it in Python.")
        return Reading(tuple(map(_rule, names, self.profile)))

    def _copied(self, names: list[str], reading: Reading, ids: Sequence[str]) -> list[str]:
        if ids:
            return list(dict.fromkeys(find_name(name, names) for name in ids))
        used = set(reading.names)
        others = [name for name in names if name not in used]
        if self.study is None:  # which of them identify a row is not known
            return others
        wanted = self.study.identifiers
        found = places(wanted, names)
        self.absent_identifiers = [n for n, at in zip(wanted, found, strict=True) if at is None]
        return [names[at] for at in found if at is not None]

    def _inputs(self, chunk: Table, reading: Reading) -> pd.DataFrame:
        schema = self.model.schema_
        X = chunk.frame[reading.names].set_axis(pd.Index(schema.names, tupleize_cols=False), axis=1)
        for j, column in enumerate(schema.columns):
            # pandas would take a bare number for nanoseconds.
            if (
                column.kind == "duration"
                and pd.to_numeric(X.iloc[:, j], "coerce").abs().gt(0).any()
            ):
                raise ValueError(
                    f"Column {column.name!r} holds durations, which need a unit, as in 90 min, "
                    "2 days or 01:30:00."
                )
        return X


def _rule(name: str, profile: ColumnProfile) -> ColumnRule:
    column, (least, most) = profile.column, profile.span or (0, 0)
    if column.empty:
        return ColumnRule(name, "empty")
    if column.kind == "number" and least >= 0 and most <= 24:  # as `read_table` gives 20:24
        return ColumnRule(name, "time")
    if column.kind == "number" or column.kind == "date":
        return ColumnRule(name, column.kind, zoned=column.zoned)
    return ColumnRule(name, "label", labels=column.levels)


def _own_profile(model: Any) -> Any:
    holders = [model, *getattr(model, "members_", {}).values()]
    binning = next((holder.binning_ for holder in holders if hasattr(holder, "binning_")), None)
    return rough_profile(model.schema_, binning)


def _at_level(policy: Policy, level: float | None) -> Policy:
    if level is None:
        return policy
    level, width = check_level(level), policy.usual_width
    if width is not None:
        width *= ndtri((1 + level) / 2) / ndtri((1 + policy.level) / 2)
    return replace(policy, level=level, usual_width=width)
