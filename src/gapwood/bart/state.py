"""One chain's trees. Each is a row of nodes, parents first and siblings side by side."""

from typing import NamedTuple

import numpy as np

from gapwood.bart.soft_splits import Scale, aligned_zeros
from gapwood.compiled import inlined
from gapwood.trees.candidates import Candidates, level_words
from gapwood.trees.flat import LEAF

NORMAL, PROBIT, GIVEN = range(3)
"""Whether each sweep also draws the noise's variance, a probit's latent values, or neither."""
MAX_LEAVES = 16
MAX_NODES = 2 * MAX_LEAVES - 1
BLOCK_ROWS = 512
_HELD_ROWS = 2**16  # the weights of more rows are quicker to work out twice than to keep
_LINE = BLOCK_ROWS + 16  # a power of two would make every line compete for the same cache sets

NODE = np.dtype(
    [
        ("feature", "i4"),
        ("rule", "i4"),
        ("left", "i4"),
        ("depth", "i4"),
        ("value", "f4"),
        ("rows", "f4"),
    ]
)


class BARTData(NamedTuple):
    """What chains share and never change. Row arrays are padded with zeros."""

    candidates: Candidates
    scale: Scale
    positions: np.ndarray  # (columns, rows)
    likelihood: int  # NORMAL, PROBIT or GIVEN
    y: np.ndarray  # (rows without padding,): standardised, or for a probit -1 and 1
    offset: float  # the intercept
    weights: np.ndarray  # like y, or empty if all are 1: the power of each row's likelihood


class Prior(NamedTuple):
    split_chance: np.ndarray  # (depths,)
    leaf_scale: float  # of the half-Cauchy prior on the leaves' standard deviation
    mean_fade: float  # the bandwidths' mean, under the name that model files hold; 0 is hard
    sparse: bool
    adapts_leaves: bool


class Hyper(NamedTuple):
    """Arrays of one number each."""

    noise_variance: np.ndarray
    leaf_variance: np.ndarray
    most_leaf_variance: np.ndarray
    concentration: np.ndarray  # of the Dirichlet prior on features; inf is uniform


class ChainState(NamedTuple):
    """The arrays by tree have one more entry, the last, for a proposal.

    A row's response, residual and weight at every node are all multiplied by the `root` of its
    precision, which turns weighted least squares into the plain kind.
    """

    nodes: np.ndarray  # (trees, MAX_NODES)
    levels: np.ndarray  # (trees, MAX_NODES, words)
    n_nodes: np.ndarray  # (trees,)
    bandwidth: np.ndarray  # (trees,)
    overlap: np.ndarray  # (trees, MAX_LEAVES, MAX_LEAVES): products of leaf weights, lower half
    uses: np.ndarray  # (features,): splits on each
    urn: np.ndarray  # the feature of every split, in no order
    n_splits: np.ndarray  # (1,)
    hyper: Hyper
    response: np.ndarray  # (rows,): y, or the probit's latent values
    residual: np.ndarray  # (rows,)
    root: np.ndarray  # (rows,)
    is_stale: np.ndarray  # (1,): whether the precisions have changed since the last sweep


class Scratch(NamedTuple):
    """Entry 0 is for the present tree, entry 1 for the proposal."""

    weights: np.ndarray  # (slots, 2 * MAX_NODES, BLOCK_ROWS)
    slots: np.ndarray  # (blocks,): each block's own place in `weights`, or the shared place 0
    lines: np.ndarray  # (2, MAX_NODES): each node's line of `weights`
    leaves: np.ndarray  # (2, MAX_LEAVES): the nodes that are leaves
    twins: np.ndarray  # (MAX_LEAVES,): for each leaf of the proposal, the same present one
    projection: np.ndarray  # (2, MAX_LEAVES): the partial residual on each leaf's weights
    factor: np.ndarray  # (2, MAX_LEAVES, MAX_LEAVES)


def initial_state(data: BARTData, prior: Prior, n_trees: int) -> tuple[ChainState, Scratch]:
    """Every tree as one leaf of value zero."""
    n_rows, n_features = len(data.y), len(data.candidates.features)
    response, residual, root = aligned_zeros(3, data.positions.shape[1])
    root[:n_rows] = np.sqrt(data.weights) if len(data.weights) else 1
    response[:n_rows] = residual[:n_rows] = data.y * root[:n_rows]
    state = ChainState(
        nodes=np.zeros((n_trees + 1, MAX_NODES), NODE),
        levels=np.zeros((n_trees + 1, MAX_NODES, level_words(data.candidates)), np.uint64),
        n_nodes=np.ones(n_trees + 1, np.int64),
        bandwidth=np.full(n_trees + 1, prior.mean_fade),
        overlap=np.zeros((n_trees + 1, MAX_LEAVES, MAX_LEAVES)),
        uses=np.zeros(n_features, np.int64),
        urn=np.zeros(n_trees * MAX_LEAVES, np.int64),
        n_splits=np.zeros(1, np.int64),
        hyper=Hyper(*np.array([[1], [prior.leaf_scale**2], [np.inf], [np.inf]])),
        response=response,
        residual=residual,
        root=root,
        is_stale=np.ones(1, bool),
    )
    state.nodes["feature"] = LEAF
    blocks = np.arange(0, len(residual), BLOCK_ROWS)
    held = blocks if len(residual) <= _HELD_ROWS else blocks[-1:]
    n_slots = len(held) + 1
    weights = aligned_zeros(n_slots * 2 * MAX_NODES, _LINE).reshape(n_slots, -1, _LINE)
    scratch = Scratch(
        weights=weights,
        slots=np.searchsorted(held, blocks, side="right"),
        lines=np.tile(np.arange(MAX_NODES), (2, 1)),
        twins=np.zeros(MAX_LEAVES, np.int64),
        leaves=np.zeros((2, MAX_LEAVES), np.int64),
        projection=np.zeros((2, MAX_LEAVES)),
        factor=np.zeros((2, MAX_LEAVES, MAX_LEAVES)),
    )
    return state, scratch


@inlined
def copy_tree(state: ChainState, source: int, target: int) -> None:
    state.n_nodes[target] = state.n_nodes[source]
    state.bandwidth[target] = state.bandwidth[source]
    for node in range(state.n_nodes[source]):
        move_node(state, source, node, target, node)


@inlined
def move_node(state: ChainState, source: int, node: int, target: int, to: int) -> None:
    state.nodes[target, to] = state.nodes[source, node]
    for word in range(state.levels.shape[2]):
        state.levels[target, to, word] = state.levels[source, node, word]


@inlined
def is_removable(nodes: np.ndarray, node: int) -> bool:
    """Whether the node is a split between two leaves."""
    left = nodes[node].left
    return nodes[node].feature != LEAF and nodes[left].feature == nodes[left + 1].feature == LEAF
