"""Elimination, tables and search on bare graphs, against enumeration, closed forms and pgmpy."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln

from gapwood.bayesnet.elimination import LEAST_PROBABILITY, class_probabilities, draw_gaps
from gapwood.bayesnet.graph import UNOBSERVED, Graph
from gapwood.bayesnet.states import best_partitions
from gapwood.bayesnet.structure import SearchSpace, best_parents, score_families, within_limit
from gapwood.bayesnet.tables import TableSampler

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def random_network(rng, n_nodes, n_draws=1):
    order, parents = rng.permutation(n_nodes), [()] * n_nodes
    for place, node in enumerate(order):
        parents[node] = tuple(sorted(rng.permutation(order[:place])[: rng.integers(4)].tolist()))
    sizes = (*rng.integers(1, 4, n_nodes - 1).tolist(), int(rng.integers(2, 4)))
    graph = Graph(sizes, tuple(parents))
    tables = [
        rng.dirichlet(np.full(sizes[node], 0.7), (n_draws, *graph.shape(node)[:-1]))
        for node in range(n_nodes)
    ]
    joints = np.einsum(
        *itertools.chain(*((t, [n_nodes, *graph.family(v)]) for v, t in enumerate(tables))),
        [n_nodes, *range(n_nodes)],
    )
    return graph, np.hstack([t.reshape(n_draws, -1) for t in tables]).T.copy(), joints


def given_row(joint, row):
    kept = np.zeros(joint.shape)
    where = tuple(slice(None) if state == UNOBSERVED else state for state in row)
    kept[where] = joint[where]
    return kept / kept.sum()


def sample(joint, n_rows, rng):
    cells = rng.choice(joint.size, n_rows, p=joint.ravel())
    return np.array(np.unravel_index(cells, joint.shape), np.int16)


def all_scores(states, sizes):
    allowed = ~np.eye(len(sizes), dtype=bool)
    return score_families(
        states, SearchSpace(sizes, allowed, 3, np.zeros(len(sizes))), np.ones(len(sizes)), 1
    )


@seeded
@given(seed=st.integers(0, 10**6), n_nodes=st.integers(1, 8), n_draws=st.sampled_from([1, 3]))
def test_predictions_equal_enumeration_for_any_gaps(seed, n_nodes, n_draws):
    rng = np.random.default_rng(seed)
    graph, tables, joints = random_network(rng, n_nodes, n_draws)
    rows = rng.integers(graph.sizes, size=(20, n_nodes)).astype(np.int16)
    rows[rng.random(rows.shape) < np.linspace(0, 1, 20)[:, None]] = UNOBSERVED
    rows[:, -1] = UNOBSERVED
    others = tuple(range(n_nodes - 1))
    expected = [[given_row(joint, row).sum(axis=others) for row in rows] for joint in joints]
    np.testing.assert_allclose(class_probabilities(graph.layout(), tables, rows), expected, 1e-10)


def test_draws_that_do_not_fit_in_memory_together_are_taken_in_turn():
    graph, tables, _ = random_network(np.random.default_rng(0), 7, n_draws=11)
    rows = np.array([[UNOBSERVED, 0] * 3 + [UNOBSERVED]], np.int16)
    roomy = graph.layout()._replace(elimination_cells=2**19)  # four draws at a time
    np.testing.assert_array_equal(
        class_probabilities(roomy, tables, rows), class_probabilities(graph.layout(), tables, rows)
    )


def test_the_least_likely_row_of_the_largest_network_does_not_underflow():
    graph = Graph((2,) * 61, ((60,),) * 60 + ((),))
    child = [LEAST_PROBABILITY, 1 - LEAST_PROBABILITY] * 2
    rows = np.array([[0] * 60 + [UNOBSERVED], [1] * 60 + [UNOBSERVED]], np.int16)
    found = class_probabilities(graph.layout(), np.array(child * 60 + [0.3, 0.7])[:, None], rows)
    np.testing.assert_allclose(found[0], [[0.3, 0.7]] * 2)


@seeded
@given(seed=st.integers(0, 10**6))
def test_gaps_are_drawn_from_their_joint_distribution(seed):
    rng = np.random.default_rng(seed)
    graph, tables, (joint,) = random_network(rng, 6)
    row = np.where(rng.random(6) < 0.65, UNOBSERVED, sample(joint, 1, rng)[:, 0])
    rows = np.tile(row, (20_000, 1)).astype(np.int16)
    completed, _ = draw_gaps(graph.layout(), tables, rows, rng.random(rows.size))
    counts = np.bincount(np.ravel_multi_index(completed.T, joint.shape), minlength=joint.size)
    lower, upper = stats.binom.interval(1 - 1e-7, len(rows), given_row(joint, row).ravel())
    assert ((lower <= counts) & (counts <= upper)).all()


def test_the_posterior_with_gaps_equals_enumeration_over_completions():
    """In a -> b -> target, by summing the Dirichlet evidence of every way to fill the gaps."""
    graph, gap = Graph((2, 2, 2), ((), (0,), (1,))), UNOBSERVED
    rows = [[0, 0, 0]] * 4 + [[1, 1, 1]] * 3 + [[0, gap, 1]] * 3 + [[gap, gap, 0], [gap, 1, 0]] * 2
    states = np.array(rows, np.int16).T.copy()
    samplers = [TableSampler(graph, states, 2, np.random.default_rng(s), 1) for s in range(20)]
    weights, moments = [], []
    for filling in itertools.product((0, 1), repeat=(states == gap).sum()):
        full = states.copy()
        full[states == gap] = filling
        a, b, y = full
        cells = np.concatenate([a, 2 + 2 * a + b, 6 + 2 * b + y])
        lines = (samplers[0].prior + np.bincount(cells, minlength=10)).reshape(-1, 2)
        totals = lines.sum(axis=1, keepdims=True)
        weights.append(np.exp(gammaln(lines).sum() - gammaln(totals).sum()))
        moments.append([lines / totals, lines * (lines + 1) / totals / (totals + 1)])
    first, second = np.average(moments, axis=0, weights=weights).reshape(2, -1)
    means, draws = map(np.hstack, zip(*(s.posterior(400) for s in samplers), strict=True))
    np.testing.assert_allclose(means.mean(axis=1), first, atol=0.015)
    np.testing.assert_allclose(draws.std(axis=1), np.sqrt(second - first**2), atol=0.01)


def test_bic_equals_pgmpys():
    bic = pytest.importorskip("pgmpy.structure_score").BIC
    rng = np.random.default_rng(0)
    sizes = (2, 3, 4, 3, 2)
    states = sample(rng.dirichlet(np.ones(144)).reshape(sizes), 3000, rng)
    oracle = bic(pd.DataFrame(states.T, columns=list("abcde")).astype(str))
    for node, scores in zip("abcde", all_scores(states, sizes), strict=True):
        assert len(scores) == 15
        for parents, score in scores.items():
            expected = oracle.local_score(node, tuple("abcde"[parent] for parent in parents))
            assert score == pytest.approx(expected, abs=1e-8)


@seeded
@given(seed=st.integers(0, 10**6))
def test_the_search_finds_the_best_of_all_graphs(seed):
    rng = np.random.default_rng(seed)
    graph, _, (joint,) = random_network(rng, 8)
    scores = all_scores(sample(joint, 1000, rng), graph.sizes)
    best = {frozenset(): 0.0}  # of the graphs on each set of nodes, by which of them comes last
    for nodes in (frozenset(c) for k in range(1, 9) for c in itertools.combinations(range(8), k)):
        best[nodes] = max(
            best[nodes - {last}] + score
            for last in nodes
            for parents, score in scores[last].items()
            if nodes.issuperset(parents)
        )
    found = Graph(graph.sizes, best_parents(scores))
    found.layout()  # refuses a cycle
    total = sum(own[parents] for own, parents in zip(scores, found.parents, strict=True))
    assert total == pytest.approx(best[frozenset(range(8))], abs=1e-4)


def test_a_graph_too_dense_for_inference_loses_edges_but_not_the_targets():
    sizes, parents = (3,) * 6, ((), (0,), (0, 1), (0, 1, 2), (1, 2, 3), (4,))
    scores = [
        {some: float(len(some)) for k in range(4) for some in itertools.combinations(own, k)}
        for own in parents
    ]
    dense = Graph(sizes, parents)
    assert within_limit(dense, scores) == dense
    thinned = within_limit(dense, scores, limit=80)
    assert thinned.elimination_cells() <= 80 < dense.elimination_cells()
    assert {(4, 5)} < set(thinned.edges) < set(dense.edges)


@seeded
@given(seed=st.integers(0, 10**6))
def test_partitions_equal_brute_force(seed):
    counts, prior = np.random.default_rng(seed).integers(0, 6, (7, 3)), np.array([0.5, 1, 0.2])

    def evidence(starts):
        parts = np.add.reduceat(counts, starts)
        cells = gammaln(parts + prior) - gammaln(prior)
        return cells.sum() + (gammaln(1.7) - gammaln(parts.sum(axis=1) + 1.7)).sum()

    for n_cuts, (found, parts) in enumerate(zip(*best_partitions(counts, prior, 9), strict=True)):
        best = max(evidence([0, *cuts]) for cuts in itertools.combinations(range(1, 7), n_cuts))
        assert found == pytest.approx(best)
        assert evidence(np.unique(parts, return_index=True)[1]) == pytest.approx(best)
