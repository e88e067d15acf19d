"""The BMIC classifier: a discrete Bayesian network whose candidate edges come from MIC."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path
from sklearn.utils.validation import check_is_fitted

from gapwood.bayesnet.graph import MAX_COLUMNS, Graph
from gapwood.bayesnet.posterior import NetworkPosterior
from gapwood.bayesnet.screening import informative_gaps, measure_mics, strongest_columns
from gapwood.bayesnet.states import MAX_STATES, as_states, discretise, n_states, state_names
from gapwood.bayesnet.structure import (
    SearchSpace,
    candidate_edges,
    check_size,
    learn_graph,
    read_structure,
)
from gapwood.bayesnet.tables import TableSampler
from gapwood.core.estimators import PosteriorClassifier
from gapwood.parallel import seed_sequence, thread_count
from gapwood.settings import check_choice, check_count, check_number, is_auto
from gapwood.table.binning import MISSING, Binning

MAX_DRAWN_CELLS = 25_000_000
_DRAWS = 400


class BMICClassifier(PosteriorClassifier):
    """A discrete Bayesian network on the columns and the class, with exact predictions.

    MIC proposes edges, BIC chooses among them, and each node's table has a Dirichlet posterior.
    Predictions sum unobserved cells out by variable elimination.

    Parameters
    ----------
    structure : list of (parent, child), DataFrame or None, default=None
        Pairs of column names and the target's name, or another model's `edges_`. None learns the
        graph.
    target : str or None, default=None
        The name of the class's node. By default y's name, or else "target".
    n_bins : int or "auto", default="auto"
        Quantile bins for an ordered column. "auto" cuts where the class proportions change.
    missing : {"auto", "state", "unobserved"}, default="auto"
        "state" makes a gap one more state of its column, and "unobserved" sums it out. "auto" makes
        it a state in the columns whose gaps depend on the class.
    max_parents : int, default=3
        The most parents of a node in a learned graph.
    n_candidates : int, default=12
        The neighbours that MIC proposes for each column.
    max_columns : int, default=30
        The most columns that are kept of a wide table.
    mic_rows : int, default=2000
        MIC is measured on a sample of at most this many rows.
    prior_rows : float or "auto", default="auto"
        The Dirichlet prior's equivalent sample size, for each combination of the parents' states
        and each state of the node. "auto" maximises each table's marginal likelihood.
    n_draws : int or "auto", default="auto"
        Posterior draws of the tables. "auto" is 400, or fewer for very large tables.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of the probabilities' columns.
    target_ : str
        The name of the class's node.
    nodes_ : list
        The names of all nodes, with the target last.
    edges_ : DataFrame
        The columns `parent`, `child` and `mic`.
    relevance_ : DataFrame
        By column of X: `mic` with the target, `distance` from it in edges, `blanket` (whether it is
        in the target's Markov blanket) and `gap_state`.
    feature_importances_ : ndarray of shape (columns,)
        Shares of how far hiding each column moves the predictions.

    References
    ----------
    .. [1] "Ensemble Modeling with a Bayesian Maximal Information Coefficient-Based Model of
       Bayesian Predictions on Uncertainty Data" (paper 3 of the manual).
    .. [2] Teyssier, M. and Koller, D. (2005). Ordering-based search: a simple and effective
       algorithm for learning Bayesian networks. Uncertainty in Artificial Intelligence 21.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import BMICClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"].to_numpy() > 0
    >>> model = BMICClassifier(random_state=0).fit(X, y)
    >>> model.relevance_["blanket"].to_dict()
    {'a': True, 'b': False}
    >>> model.predict(pd.DataFrame({"a": [-1.0, 1.0], "b": np.nan})).tolist()
    [False, True]
    """

    posterior_: NetworkPosterior

    def __init__(
        self,
        structure: Any = None,
        *,
        target: Any = None,
        n_bins: int | str = "auto",
        missing: str = "auto",
        max_parents: int = 3,
        n_candidates: int = 12,
        max_columns: int = 30,
        mic_rows: int = 2000,
        prior_rows: float | str = "auto",
        n_draws: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.structure = structure
        self.target = target
        self.n_bins = n_bins
        self.missing = missing
        self.max_parents = max_parents
        self.n_candidates = n_candidates
        self.max_columns = max_columns
        self.mic_rows = mic_rows
        self.prior_rows = prior_rows
        self.n_draws = n_draws
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Learn the states, the graph unless it is given, and the tables' posterior.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            The training table. It may have gaps, text, categories and dates.
        y : array-like of shape (rows,)
            The class labels.
        groups : array-like of shape (rows,) or None, default=None
            Accepted as by every model. No rows are held out inside this fit, so it changes nothing.

        Returns
        -------
        self : BMICClassifier
            The fitted model.
        """
        frame = self._learn_schema(X)
        self._check_settings()
        labels = self._learn_target(y, len(frame), groups).y
        self.target_ = self._target_name(y)
        rng = np.random.default_rng(seed_sequence(self.random_state))
        names = self.schema_.names
        if self.structure is not None:
            columns, parents = read_structure(self.structure, names, self.target_)
        n_bins = None if is_auto(self.n_bins) else int(self.n_bins)
        binning, binned, optimism = discretise(self.schema_, frame, labels, n_bins, self.n_jobs)
        if self.structure is None:
            columns, penalties = strongest_columns(binned, optimism, labels, self.max_columns)
        self.binning_, columns = self._choose_gap_states(binning, binned, labels, columns)
        self.nodes_ = [*(names[j] for j in columns), self.target_]

        bins = [self.binning_.columns[j] for j in columns]
        gap_states = np.array([own.has_gaps for own in bins], bool)
        sizes = (*map(n_states, bins), len(self.classes_))
        states = np.vstack([as_states(binned[columns], gap_states), labels.astype(np.int16)])
        if self.structure is not None:
            graph = check_size(Graph(sizes, parents), self.nodes_)
        rows = np.sort(rng.choice(len(frame), min(self.mic_rows, len(frame)), replace=False))
        sample = frame.iloc[rows]
        with_target, mics = measure_mics(self.binning_, sample, labels[rows], columns, self.n_jobs)
        if self.structure is None:
            allowed = candidate_edges(mics, self.n_candidates)
            space = SearchSpace(sizes, allowed, self.max_parents, penalties[columns])
            graph = learn_graph(states, space, rng, self.n_jobs)

        prior_rows = None if is_auto(self.prior_rows) else float(self.prior_rows)
        sampler = TableSampler(graph, states, prior_rows, rng, self.n_jobs)
        tables = sampler.posterior(self._draw_count(len(sampler.prior)))
        posterior = NetworkPosterior(graph, columns, gap_states, *tables)
        self.feature_importances_ = posterior.importances(binned[:, rows], self.n_jobs)
        self._describe(posterior, with_target, mics)
        self.posterior_ = posterior
        return self

    def table(self, node: Any) -> pd.DataFrame:
        """Give a node's conditional probability table, at its posterior mean.

        Parameters
        ----------
        node : name
            One of `nodes_`.

        Returns
        -------
        DataFrame
            A column for each of the node's states, and a row for each combination of its parents'.
        """
        names = self._state_names()
        if node not in self.nodes_:
            raise ValueError(f"{node!r} is no node of the network, whose nodes are {self.nodes_}.")
        position = self.nodes_.index(node)
        parents = self.posterior_.graph.parents[position]
        index = None
        if parents:
            levels = [pd.Index(names[parent], object, tupleize_cols=False) for parent in parents]
            index = pd.MultiIndex.from_product(levels, names=[self.nodes_[p] for p in parents])
        header = pd.Index(names[position], name=node, tupleize_cols=False)
        return pd.DataFrame(self.posterior_.table(position), index, header)

    def states(self, X: Any) -> pd.DataFrame:
        """Discretise rows into the network's evidence.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Rows with the training columns.

        Returns
        -------
        DataFrame
            The state of every node but the target, and None where a cell is summed out.
        """
        binned = self._bin(X)
        codes = self.posterior_.states(binned)
        cells = np.empty((len(codes), len(self.nodes_) - 1), object)
        for node, names in enumerate(self._state_names()[:-1]):
            cells[:, node] = np.array([*names, None], object)[codes[:, node]]
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(cells, index, pd.Index(self.nodes_[:-1], tupleize_cols=False), object)

    def to_pgmpy(self) -> Any:
        """Export the network to pgmpy, which the extra `pgmpy` installs.

        Returns
        -------
        pgmpy.models.DiscreteBayesianNetwork
            The graph with the mean tables. `states` gives its evidence.
        """
        names = self._state_names()
        try:
            from pgmpy.factors.discrete import TabularCPD
            from pgmpy.models import DiscreteBayesianNetwork
        except ImportError as error:
            raise ImportError("to_pgmpy needs gapwood's extra pgmpy: pip install pgmpy") from error

        graph, nodes, model = self.posterior_.graph, self.nodes_, DiscreteBayesianNetwork()
        model.add_nodes_from(nodes)
        model.add_edges_from([(nodes[parent], nodes[child]) for parent, child in graph.edges])
        for node, parents in enumerate(graph.parents):
            table = TabularCPD(
                nodes[node],
                graph.sizes[node],
                self.posterior_.table(node).T,
                evidence=[nodes[parent] for parent in parents] or None,
                evidence_card=[graph.sizes[parent] for parent in parents] or None,
                state_names={nodes[member]: names[member] for member in graph.family(node)},
            )
            model.add_cpds(table)
        return model

    def _state_names(self) -> list[list[Any]]:
        check_is_fitted(self)
        names: list[list[Any]] = [
            state_names(self.schema_.columns[j], self.binning_.columns[j])
            for j in self.posterior_.columns
        ]
        return [*names, pd.Series(self.classes_).tolist()]

    def _check_settings(self) -> None:
        check_choice("missing", self.missing, ("auto", "state", "unobserved"))
        check_count("max_parents", self.max_parents, 1, 8)
        check_count("n_candidates", self.n_candidates, 0)
        check_count("max_columns", self.max_columns, 1, MAX_COLUMNS)
        check_count("mic_rows", self.mic_rows, 20, 100_000)
        thread_count(self.n_jobs)
        if not is_auto(self.n_bins):
            check_count("n_bins", self.n_bins, 2, MAX_STATES)
        if not is_auto(self.prior_rows):
            check_number("prior_rows", self.prior_rows, above=0)
        if not is_auto(self.n_draws):
            check_count("n_draws", self.n_draws, 1, MAX_DRAWN_CELLS)

    def _target_name(self, y: Any) -> Any:
        taken = self.schema_.names
        if self.target is not None:
            if self.target in taken:
                raise ValueError(
                    f"target is {self.target!r}, but so is a column of X. Drop that column if it "
                    "holds the class, or give the target another name."
                )
            return self.target
        name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
        if name is None or name in taken:
            name = "target"
        while name in taken:
            name += "_"
        return name

    def _choose_gap_states(
        self, binning: Binning, binned: np.ndarray, labels: np.ndarray, columns: np.ndarray
    ) -> tuple[Binning, np.ndarray]:
        """Bins that keep `has_gaps` only where a gap is a state, and the columns still of use."""
        is_state = np.zeros(len(binned), bool)
        if self.missing == "auto":
            is_state[columns] = informative_gaps(binned[columns], labels)
        elif self.missing == "state":
            is_state = (binned == MISSING).any(axis=1)
        bins = tuple(
            replace(own, has_gaps=bool(state) and own.n_bins > 0)
            for own, state in zip(binning.columns, is_state, strict=True)
        )
        if self.structure is None:
            columns = columns[[n_states(bins[j]) > 1 for j in columns]]
        return Binning(binning.schema, bins), columns

    def _draw_count(self, n_cells: int) -> int:
        most = MAX_DRAWN_CELLS // n_cells
        if is_auto(self.n_draws):
            return min(_DRAWS, most)
        return check_count(f"With tables of {n_cells:,} cells, n_draws", self.n_draws, 1, most)

    def _describe(
        self, posterior: NetworkPosterior, with_target: np.ndarray, mics: np.ndarray
    ) -> None:
        graph, nodes = posterior.graph, self.nodes_
        edges = [(nodes[a], nodes[b], mics[a, b]) for a, b in graph.edges]
        self.edges_ = pd.DataFrame(edges, columns=["parent", "child", "mic"]).astype({"mic": float})
        links = (graph.layout().strides > 0).astype(float)
        distance, blanket = np.full(len(with_target), np.inf), np.zeros(len(with_target), bool)
        from_target = shortest_path(links, directed=False, indices=graph.target)
        distance[posterior.columns] = from_target[:-1]
        blanket[posterior.columns[list(graph.blankets()[-1])]] = True
        self.relevance_ = pd.DataFrame(
            {
                "mic": np.nan_to_num(with_target),
                "distance": distance,
                "blanket": blanket,
                "gap_state": [bins.has_gaps for bins in self.binning_.columns],
            },
            pd.Index(self.schema_.names, tupleize_cols=False),
        )
