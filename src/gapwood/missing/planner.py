"""From MICE's settings and the observed cells to a plan."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtr

from gapwood.missing.censoring import is_censored
from gapwood.missing.clusters import MOST_EFFECTS, Clusters, is_constant, n_effects, numbered
from gapwood.missing.conditionals import METHODS, automatic, boxcox
from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.design import COLUMN, INTERCEPT, NUMBER, Design
from gapwood.missing.expressions import inverse, parse, quoted
from gapwood.missing.formula import Formula
from gapwood.missing.mnar import Departure
from gapwood.missing.nonlinear import MOST_ROWS, Search, Selection
from gapwood.missing.options import Options, asked_method, bounds_of, departure_of
from gapwood.missing.outcome import RESULT, Factor, OutcomeModel
from gapwood.missing.plan import ImputationPlan, Step
from gapwood.missing.predictors import PredictorChooser
from gapwood.missing.profile import Profile, profile_column
from gapwood.missing.relations import discrepancies, find_relations
from gapwood.missing.rules import Cells, Condition, Derivation, Names, Rules
from gapwood.missing.screening import find_factors
from gapwood.missing.support import Support
from gapwood.table.columns import level_name
from gapwood.table.schema import Schema

MOST_TERMS = 20_000
_MOST_FOUND_OUTCOMES, _MOST_PAIRED_SOURCES = 8, 8


@dataclass(frozen=True)
class _Role:
    """A column's part in an outcome's regression."""

    outcome: int
    is_outcome: bool
    predictors: list[int] | None = None  # None for the usual ones
    inverse: str | None = None
    is_open: bool = False  # whether values may pass the observed range where its tail is thin


class Planner:
    """`table` is as gapwood.missing.plan describes, before it is extended."""

    def __init__(
        self,
        table: np.ndarray,
        schema: Schema,
        levels: Mapping[int, list[Any]],
        censored: Sequence[int],
        options: Options,
        rng: np.random.Generator,
    ) -> None:
        self._schema, self._options, self._rng = schema, options, rng
        self._limits = {j: len(schema.columns) + 2 * place for place, j in enumerate(censored)}
        self._profiles: list[Profile] = []
        self._owned, listed = [], [INTERCEPT]
        for j, (column, cells) in enumerate(zip(schema.columns, table, strict=False)):
            observed = cells[~np.isnan(cells) & (j != options.cluster)]
            profile, own = profile_column(j, column, observed, options.orders.get(j, ()))
            self._profiles.append(profile)
            self._owned.append(range(len(listed), len(listed) + len(own)))
            listed.extend(own)
        if len(listed) > MOST_TERMS:
            raise ValueError(
                f"The columns and their levels make {len(listed):,} possible predictors, and the "
                f"limit is {MOST_TERMS:,}. Impute a part of the columns."
            )
        factors = find_factors(table, np.array(listed))[: options.max_predictors]
        listed.extend((len(table) + f, NUMBER, 0.0, 1.0) for f in range(len(factors)))
        self._terms, self._n_plain = np.array(listed), len(listed)
        self._columns = self._terms[:, COLUMN].astype(np.intp)

        categories = {j: levels[j] for j, c in enumerate(schema.columns) if c.kind == "category"}
        self._names = Names.of(schema.names, categories)
        self._rules = rules = self._make_rules(table, len(table) + len(factors))
        self._derived = {rule.column for rule in rules.derivations}
        line = rules.first_line + len(rules)  # the linear predictor's; its term is `_n_plain`
        self._means: dict[int, int] = {}  # from a term to that of its cluster means
        self._clusters = clusters = self._make_clusters(table, line + 1)
        lines = [line, *(range(line + 2, line + 1 + len(clusters)) if clusters else ())]
        terms = np.array([*listed, *((each, NUMBER, 0.0, 1.0) for each in lines)])
        self._plan = ImputationPlan(terms, factors, (), tuple(censored), rules, clusters)
        self._table = self._plan.extended(table)
        self._gappy = set(
            np.flatnonzero(np.isnan(self._table[: len(self._owned)]).any(axis=1)).tolist()
        )
        self._chooser = PredictorChooser(self._table, self._terms, len(factors), options, rng)
        self._outcomes: list[OutcomeModel] = []
        self._roles: dict[int, _Role] = {}

    def plan(self) -> ImputationPlan:
        """Steps for the columns with gaps and, if new rows will come, for the complete ones too."""
        if self._options.formula:
            self._state_outcome(self._options.formula)
        elif self._options.discover:
            self._find_outcomes()
        depths = dict.fromkeys(range(len(self._profiles)), 0)
        for j in self._ordered(
            graph := self._graph(self._rules.derivations, self._rules.conditions)
        ):
            depths[j] = 1 + max((depths[k] for k in graph.get(j, ())), default=-1)
        order = sorted(depths, key=lambda j: (depths[j], -self._profiles[j].n_observed))
        steps = tuple(step for j in order for step in self._steps(j))
        plan = replace(self._plan, steps=steps, outcomes=tuple(self._outcomes))
        return (
            plan
            if plan.is_linked or plan.outcomes
            else replace(plan, terms=self._terms, rules=None)
        )

    def _name(self, j: int) -> Any:
        return self._schema.columns[j].name

    def _terms_of(self, columns: Iterable[int]) -> list[int]:
        return [term for j in sorted(columns) for term in self._owned[j]]

    def _without(self, terms: Iterable[int], columns: set[int]) -> list[int]:
        return (
            [term for term in terms if self._columns[term] not in columns] if columns else [*terms]
        )

    @cached_property
    def _searchable(self) -> list[int]:
        """The columns that may be part of what is found in the data."""
        places, ruled = self._names.places, self._options.where
        return [
            j
            for name, j in places.items()
            if self._owned[j]
            and "`" not in name
            and j not in ruled
            and self._options.is_automatic(j)
        ]

    def _make_rules(self, table: np.ndarray, first_line: int) -> Rules:
        options, names, texts = self._options, self._names, dict(self._options.derived)
        conditions = [self._condition(j, text, table) for j, text in options.where.items()]
        for j, text in texts.items():
            if j in (*options.delta, *options.selection, *options.inflation, *options.methods):
                raise ValueError(f"Column {self._name(j)!r} is derived, so it has no model to set.")
            if (wrong := discrepancies(text, j, table, names)[1]).any():
                message = (
                    f"Column {self._name(j)!r} is not {text} in {wrong.sum():,} of the "
                    f"{len(wrong):,} rows that show both."
                )
                if wrong.mean() > 0.5:
                    raise ValueError(f"{message} Check the expression and its units.")
                warnings.warn(f"{message} Those cells stay as they are.", stacklevel=5)
        self._ordered(self._graph((), conditions, texts))
        numbers = [j for j in self._searchable if j not in names.levels and j not in self._limits]
        protected = {k for rule in conditions for k in rule.sources}
        if formula := options.formula:
            protected.update(names.columns(formula.outcome), names.columns(formula.event or "0"))
        texts |= find_relations(table, names, self._profiles, numbers, texts, protected)
        order = self._ordered(self._graph((), conditions, texts))
        derivations = tuple(self._derivation(j, texts[j]) for j in order if j in texts)
        conditions.sort(key=lambda rule: order.index(rule.column))
        return Rules(names, derivations, tuple(conditions), first_line)

    def _graph(
        self,
        derivations: Iterable[Derivation],
        conditions: Iterable[Condition],
        texts: Mapping[int, str] | None = None,
    ) -> dict[int, set[int]]:
        graph = {j: set(self._names.columns(text)) for j, text in (texts or {}).items()}
        for j, sources in [(r.column, r.sources) for r in derivations] + [
            (r.column, r.sources) for r in conditions
        ]:
            graph.setdefault(j, set()).update(sources)
        return graph

    def _ordered(self, graph: dict[int, set[int]]) -> list[int]:
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = ", ".join(repr(self._name(j)) for j in error.args[1][1:])
            raise ValueError(f"derived and where go round in a circle: {circle}.") from None

    def _condition(self, j: int, text: str, table: np.ndarray) -> Condition:
        sources = self._names.columns(text)
        cells = Cells(
            self._names, table, np.flatnonzero(~np.isnan(table[[j, *sources]]).any(axis=0))
        )
        holds = np.asarray(cells.evaluate(text))
        if holds.dtype != bool:
            raise ValueError(f"where[{self._name(j)!r}] must be true or false, as x == 1 is.")
        if len(holds) and not holds.any():
            raise ValueError(
                f"{text} is false in every row in which {self._name(j)!r} is observed."
            )
        return Condition(j, sources, text, bool(holds.all()))

    def _derivation(self, j: int, text: str) -> Derivation:
        sources, solutions = self._names.columns(text), {j: text}
        for k in sources if j not in self._names.levels else ():
            if k not in self._names.levels and self._profiles[k].n_observed:
                is_signed = self._profiles[k].support.low < 0
                if solved := inverse(text, str(self._name(k)), quoted(self._name(j)), is_signed):
                    solutions[k] = solved
        supports = {}
        for k in solutions:
            profile, is_number = self._profiles[k], self._schema.columns[k].kind == "number"
            low = 0.0 if profile.support.low >= 0 and is_number else -np.inf
            support = Support(low, np.inf, profile.support.step)
            supports[k] = support.bounded(*bounds_of(self._schema.columns[k], self._options, k))
        return Derivation(j, sources, solutions, supports, self._profiles[j].scale / 100)

    def _make_clusters(self, table: np.ndarray, first_line: int) -> Clusters | None:
        if self._options.cluster is None:
            return None
        keys = np.unique(table[-1][~np.isnan(table[-1])])
        if len(keys) < 2:
            raise ValueError(
                f"cluster {self._name(self._options.cluster)!r} needs two labels or more."
            )
        groups = numbered(table[-1], keys)
        width, sizes = len(self._profiles), np.bincount(groups)
        constant = [
            j for j in range(width) if j not in self._limits and is_constant(table[j], groups)
        ]
        varying = [j for j in range(width) if j not in constant and j != self._options.cluster]
        rows = np.arange(table.shape[1], dtype=np.uint32)
        for term in self._terms_of(varying):
            line = Design(table, rows, self._terms[[term]]).matrix()[0]
            if np.ptp(np.bincount(groups, line) / sizes) > 1e-9:
                self._means[term] = self._n_plain + 1 + len(self._means)
        means = self._terms[list(self._means)]
        return Clusters(
            self._options.cluster, len(table) - 1, keys, tuple(constant), means, first_line
        )

    def _state_outcome(self, formula: Formula) -> None:
        names, rules = self._names, self._rules
        # The random intercepts stand in for a term of the cluster alone.
        cluster = {self._options.cluster}
        terms = [t for t in formula.terms if {j for f in t for j in names.columns(f)} != cluster]
        factors = {text for term in terms for text in term} | {formula.offset or "0"}
        named = {j for text in factors for j in names.columns(text)}
        left = {*names.columns(formula.outcome), *names.columns(formula.event or "0")}
        for j in named | left:
            if j == self._options.cluster or not (
                self._profiles[j].n_observed or j in self._derived
            ):
                raise ValueError(
                    f"The analysis cannot use {self._name(j)!r}: it is empty or the cluster."
                )
        covariates = rules.ancestors(named)
        outcomes = rules.ancestors(left) - covariates
        auxiliary = self._auxiliary_terms(covariates, outcomes)

        # Lower-order terms are added, so that the model holds the analysis however it is coded.
        parts = {
            part: None
            for term in terms
            for size in range(len(term))
            for part in combinations(sorted(term), size + 1)
        }
        plain = {
            part: j
            for part in parts
            if len(part) == 1 and isinstance(node := parse(part[0]), ast.Name)
            if self._owned[j := names.places[node.id]]
        }
        response = formula.event or formula.outcome
        solved = None
        if (
            formula.family != "cox"
            and len(left) == 1
            and not left & (self._derived | set(self._limits))
        ):
            (j,) = left
            solved = inverse(formula.outcome, str(self._name(j)), RESULT)
            is_bare = solved == RESULT or (formula.family == "linear" and j not in names.levels)
            solved = (
                solved
                if is_bare and (j not in names.levels or formula.family == "logistic")
                else None
            )
        if formula.positive is not None:
            value = formula.positive
            is_number = isinstance(value, bool | int | float | np.bool_ | np.number)
            response = f"({response}) == {float(value) if is_number else level_name(value)!r}"
        place = self._add_outcome(
            formula.family,
            response,
            self._terms_of(plain.values()) + auxiliary,
            [part for part in parts if part not in plain],
            outcomes | left,
            required=(named | left) & rules.descendants(set(self._options.where)),
            time=formula.outcome if formula.event else None,
            offset=formula.offset,
        )
        inputs = self._terms_of(covariates) + auxiliary
        for j in (covariates | outcomes) - self._derived:
            if j in covariates:
                given = None if j in self._options.predictors else inputs
                self._roles[j] = _Role(place, False, given, None, True)
            elif solved and self._options.methods.get(j, "auto") == "auto":
                self._roles[j] = _Role(place, True, inputs, solved, True)
            else:
                self._roles[j] = _Role(place, True)

    def _auxiliary_terms(self, covariates: set[int], outcomes: set[int]) -> list[int]:
        """Those that say more about the analysis's gaps than its own columns do."""
        analysed, everything = covariates | outcomes, self._rules.descendants(covariates | outcomes)
        chosen = self._without(self._terms_of(self._options.always_use), everything)
        for j in sorted(analysed & self._gappy - self._derived):
            offered = self._without(self._usual(j), everything)
            rows = np.flatnonzero(~np.isnan(self._table[j])).astype(np.uint32)
            rows = rows[:: len(rows) // (5 * MOST_ROWS) + 1]
            base = [0, *self._terms_of(analysed - self._rules.descendants({j})), *chosen]
            for term in self._owned[j][:MOST_EFFECTS] if offered else ():
                matrix = Design(self._table, rows, self._terms[[term, *offered, *base]]).matrix()
                model = Selection(matrix[1 + len(offered) :], matrix[0], False)
                least = max(2 * np.log(self._n_plain - len(base) + 1), 3.0)
                found = model.forward(matrix[1 : 1 + len(offered)], least, least, len(rows) // 10)
                chosen += [offered[t] for t in found if offered[t] not in chosen]
        return chosen

    def _find_outcomes(self) -> None:
        usable, names, rules = self._searchable, self._names, self._rules
        if not (gappy := self._gappy.intersection(usable)):
            return
        profiles = self._profiles
        groups = self._clusters.groups(self._table) if self._clusters else None
        unfit = {
            *self._derived,
            *self._limits,
            *(self._clusters.constant if self._clusters else ()),
        }
        outcomes = [j for j in usable if len(self._owned[j]) == 1 and j not in unfit]
        outcomes = [
            j for j in outcomes if not profiles[j].categorical or profiles[j].n_distinct == 2
        ]
        search = Search(self._table, self._terms, profiles, rules, groups, self._limits)
        for finding in search.findings(usable, outcomes, gappy):
            j = finding.column
            used = {k for term in finding.products for text in term for k in names.columns(text)}
            covariates = (rules.ancestors(used) & gappy) - self._derived - self._roles.keys()
            covariates = covariates if finding.is_regular else set()
            is_full = len(self._outcomes) == _MOST_FOUND_OUTCOMES
            if j in self._roles or is_full or not (covariates or j in gappy):
                continue
            terms = self._without(self._usual(j), rules.descendants({j}))
            terms = list(dict.fromkeys(terms + self._terms_of(used | covariates)))
            fixed = self._without(terms, rules.descendants(covariates))
            family, response = "linear", quoted(self._name(j))
            if profiles[j].n_distinct == 2:
                high = (
                    names.levels[j].tolist()[1] if j in names.levels else profiles[j].support.high
                )
                family, response = "logistic", f"{response} == {high!r}"
            place = self._add_outcome(
                family, response, terms + self._mean_terms(j, fixed), finding.products, {j}
            )
            self._roles[j] = _Role(place, True, None, RESULT if finding.is_regular else None)
            for k in covariates:
                self._roles[k] = _Role(place, False, is_open=search.lacks_tail(k, j))

    def _add_outcome(
        self,
        family: str,
        response: str,
        terms: list[int],
        products: list[tuple[str, ...]],
        outcomes: set[int],
        required: Iterable[int] = (),
        time: str | None = None,
        offset: str | None = None,
    ) -> int:
        table, names, unit = self._table, self._names, (0.0, 1.0)
        learned = {text: Factor.learn(text, names, table) for term in products for text in term}
        if family == "linear":
            values = Cells(names, table, np.arange(table.shape[1])).evaluate(response).astype(float)
            unit = float(np.nanmean(values)), float(np.nanstd(values)) or 1.0
        factors = tuple(tuple(learned[text] for text in term) for term in products)
        model = OutcomeModel(
            *(names, family, response, time, offset, self._plan.terms[[0, *terms]], factors),
            outcomes=tuple(sorted(outcomes)),
            required=tuple(sorted(required)),
            clusters=self._clusters,
            line=int(self._plan.terms[self._n_plain, COLUMN]),
            unit=unit,
        )
        self._outcomes.append(model)
        return len(self._outcomes) - 1

    def _usual(self, j: int) -> list[int]:
        return self._chooser.choose(j, self._owned[j], self._profiles[j])

    def _steps(self, j: int) -> Iterator[Step]:
        """The column's step, after one for each source that may follow from it."""
        profile, options = self._profiles[j], self._options
        asked = asked_method(self._schema.columns[j], profile, options, j)
        bounds_of(self._schema.columns[j], options, j)
        is_complete = profile.n_observed == self._table.shape[1]
        if profile.n_observed == 0 or (is_complete and not options.for_new_rows):
            return
        for rule in self._rules.derivations if j not in self._derived else ():
            if j in rule.sources:
                met = set(self._rules.partners(self._table, j)[np.isnan(self._table[j])].tolist())
                may_come = options.for_new_rows and len(rule.sources) <= _MOST_PAIRED_SOURCES
                for k in sorted(rule.solutions.keys() - self._derived - {j}):
                    if k in met or (may_come and k > j):
                        yield self._step(j, asked, k, rule.column)
        yield self._step(j, asked)

    def _step(self, j: int, asked: str, partner: int | None = None, total: int = 0) -> Step:
        profile, options, rules = self._profiles[j], self._options, self._rules
        role = self._roles.get(j)
        role = None if role and role.is_outcome and partner is not None else role
        model = self._outcomes[role.outcome] if role else None
        if j in self._limits and options.methods.get(j, "boxcox") not in ("auto", "boxcox"):
            raise ValueError(f"Column {self._name(j)!r} has censored cells, which need 'boxcox'.")
        method = "sample" if j in self._derived else "boxcox" if j in self._limits else asked

        # What follows from a column would only hand it back its last value.
        barred = rules.followers(j)
        if partner is not None:
            barred = (barred | rules.descendants({partner})) - {total}
        if role and model and not role.is_outcome:
            barred |= rules.descendants(set(model.outcomes))
        predictors = []
        if (automatic(profile, 1) if method == "auto" else method) != "sample":
            given = role.predictors if role and role.predictors is not None else self._usual(j)
            given = given if partner is None else sorted({*given, *self._owned[total]})
            predictors = self._without(given, barred) if role or rules else given
        if self._clusters and j in self._clusters.constant:
            varying = set(range(len(self._profiles))) - set(self._clusters.constant)
            kept = [
                t
                for t in self._without(predictors, varying)
                if self._columns[t] < len(self._profiles)
            ]
            predictors = kept + self._mean_terms(j, predictors)
        elif self._clusters:
            predictors = predictors + self._mean_terms(j, predictors)

        if role and model and role.inverse:
            method = "norm" if model.family == "linear" else model.family
        elif method == "auto":
            method = automatic(profile, len(predictors) + 1)
            if (
                role
                and not role.is_outcome
                and method == "local"
                and self._is_normal(j, predictors)
            ):
                method = "boxcox"
        if role and role.is_outcome and not role.inverse:
            predictors = [*predictors, self._n_plain]
        is_direct = role is not None and role.inverse is not None
        if (
            self._clusters
            and j not in self._clusters.constant
            and method != "sample"
            and not is_direct
        ):
            first = self._n_plain + 1 + len(self._means)
            predictors = [*predictors, *range(first, first + n_effects(profile, method))]
        departure = departure_of(self._schema.columns[j], profile, method, options, j)
        return Step(
            *(j, method, self._owned[j], np.array([0, *predictors]), profile),
            support=self._support(j, method, asked == "auto", departure, role),
            departure=departure,
            outcome=role.outcome if role else None,
            inverse=role.inverse if role else None,
            partner=partner,
            limits=self._limits.get(j),
        )

    def _mean_terms(self, j: int, predictors: list[int]) -> list[int]:
        """Of the predictors' cluster means, as many of the closest as the clusters can bear."""
        means = [self._means[term] for term in predictors if term in self._means]
        if self._clusters is None or len(means) <= (room := len(self._clusters.keys) // 4):
            return means
        rows = np.arange(self._table.shape[1], dtype=np.uint32)
        lines = Design(self._table, rows, self._plan.terms[[*self._owned[j][:1], *means]]).matrix()
        ties = np.abs(lines[-len(means) :] @ lines[0]) / (lines[-len(means) :].std(axis=1) + 1e-12)
        return sorted(np.array(means)[np.argsort(-ties)[:room]].tolist())

    def _is_normal(self, j: int, predictors: list[int]) -> bool:
        """Whether some power of the column has residuals that are near enough to normal."""
        profile = self._profiles[j]
        if profile.support.listed or len(profile.spikes):
            return False
        rows = np.flatnonzero(~np.isnan(self._table[j])).astype(np.uint32)
        rows = rows[:: len(rows) // MOST_ROWS + 1]
        design, values = (
            Design(self._table, rows, self._plan.terms[[0, *predictors]]),
            self._table[j, rows],
        )
        model = boxcox.fit(ColumnVisit(design, values, profile, 1.0), self._rng)
        residuals = np.sort(model.scale.latent(values) - model.centres(design))
        levels = ndtr((residuals - residuals.mean()) / (residuals.std() or 1.0))
        distance = np.abs(levels - (np.arange(len(rows)) + 0.5) / len(rows)).max()
        # Donors cannot supply a long tail that is mostly missing, so a rough fit is better there.
        leeway = 2 if abs(boxcox.skewness(values)) > 1 else 1
        return distance < leeway * max(0.045, 1.1 / np.sqrt(len(rows)))

    def _support(
        self, j: int, method: str, is_auto: bool, departure: Departure | None, role: _Role | None
    ) -> Support | None:
        profile, options = self._profiles[j], self._options
        if profile.categorical or METHODS[method].classifies:
            return None
        support: Support | None = profile.support
        if j in self._derived:
            return next(r.supports[j] for r in self._rules.derivations if r.column == j)
        if j in self._limits:
            support = self._censored_support(j)
        elif not (is_auto if options.restrict is None else options.restrict):
            support = Support(step=1.0) if j in options.whole else None
        elif departure is not None and not profile.support.listed:
            # The user says that the gaps lie elsewhere, so the observed range no longer binds them.
            # A column that is never negative stays so.
            low = 0.0 if profile.support.low >= 0 else -np.inf
            support = Support(low, np.inf, profile.support.step)
        elif role and role.is_open and options.restrict is None:
            is_count = role.inverse and method == "poisson"
            support = Support(0.0, np.inf, 1.0) if is_count else profile.support.opened()
        if j not in options.bounds:
            return support
        low, high = bounds_of(self._schema.columns[j], options, j)
        if profile.support.low < low or profile.support.high > high:
            message = (
                f"Column {self._name(j)!r} has cells outside its bounds, which stay as they are."
            )
            warnings.warn(message, stacklevel=7)
        return (support or Support()).bounded(low, high)

    def _censored_support(self, j: int) -> Support:
        """Without ends, but for zero. Too coarse a grid would leave no room below a limit."""
        observed, limits = self._profiles[j].support, self._table[self._limits[j] :][:2]
        limits = limits[:, is_censored(limits)]
        least = min(
            observed.low, limits[1].min(), np.where(limits[0] > -np.inf, limits[0], np.inf).min()
        )
        step = 0.0 if least > 0 and limits[1].min() < 20 * observed.step else observed.step
        low = -np.inf if least < 0 or limits[1].min() == 0 else (step or least / 1e6) * (least > 0)
        return Support(float(low), np.inf, step)
