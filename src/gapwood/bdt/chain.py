"""The compiled loop of one chain: propose, exchange temperatures, trace and record."""

from typing import NamedTuple

import numpy as np

from gapwood.bdt.moves import Kernel, attempt, choose_move
from gapwood.bdt.state import NONE, Nodes, TreeData
from gapwood.compiled import inlined, lean_kernel, wide
from gapwood.trees.flat import LEAF
from gapwood.trees.rule_draws import random_below

PROPOSED, ACCEPTED = 0, 1
EXCHANGE = -1
"""The last row of a tally counts exchanges between temperatures."""
_EXCHANGE_EVERY = 8

BUFFER_NODE = np.dtype([("feature", "i4"), ("rule", "i4"), ("left", "i4")])


class Trace(NamedTuple):
    """The cold tree after every `stride` proposals of one phase."""

    stride: int
    log_likelihood: np.ndarray
    n_splits: np.ndarray
    is_new: np.ndarray  # whether it may differ from the entry before; has one entry to spare
    tally: np.ndarray  # (moves + 1, 2)


class TreeBuffer(NamedTuple):
    """Recorded trees, breadth first. A buffer of no length records nothing."""

    nodes: np.ndarray
    levels: np.ndarray  # (nodes, words)
    counts: np.ndarray  # (nodes, classes)
    length: np.ndarray  # (1,)


@lean_kernel
def advance(
    data: TreeData,
    kernel: Kernel,
    betas: np.ndarray,
    nodes: Nodes,
    trace: Trace,
    buffer: TreeBuffer,
    rng: np.random.Generator,
    done: int,
    stop: int,
) -> int:
    """Go on from proposal `done` to `stop`, or until the buffer is full. Returns where it got to.

    `betas` are the inverse temperatures, falling from 1.
    """
    entry, since_entry = divmod(done, trace.stride)
    while done < stop:
        for replica in range(len(betas)):
            move = choose_move(kernel, rng)
            root = wide(nodes.roots[replica])
            accepted = attempt(data, kernel, nodes, root, move, betas[replica], rng)
            if replica == 0:
                trace.tally[move, PROPOSED] += 1
                trace.tally[move, ACCEPTED] += accepted
                trace.is_new[entry] |= accepted
        done += 1
        if len(betas) > 1 and done % _EXCHANGE_EVERY == 0:
            colder = random_below(rng, len(betas) - 1)
            accepted = _exchange(nodes, betas, colder, rng)
            trace.tally[EXCHANGE, PROPOSED] += 1
            trace.tally[EXCHANGE, ACCEPTED] += accepted
            trace.is_new[entry] |= accepted and colder == 0

        since_entry += 1
        if since_entry == trace.stride:
            root = nodes.roots[0]
            trace.log_likelihood[entry] = nodes.score[root]
            trace.n_splits[entry] = nodes.size[nodes.child[root]]
            if len(buffer.nodes) and trace.is_new[entry]:
                _record(nodes, root, buffer)
                if buffer.length[0] + 2 * data.max_splits + 1 > len(buffer.nodes):
                    break
            entry, since_entry = entry + 1, 0
    return done


@inlined
def _exchange(nodes: Nodes, betas: np.ndarray, colder: int, rng: np.random.Generator) -> bool:
    cold, hot = nodes.roots[colder], nodes.roots[colder + 1]
    log_ratio = (betas[colder] - betas[colder + 1]) * (nodes.score[hot] - nodes.score[cold])
    if -rng.standard_exponential() >= log_ratio:
        return False
    nodes.roots[colder], nodes.roots[colder + 1] = hot, cold
    return True


@inlined
def _record(nodes: Nodes, root: int, buffer: TreeBuffer) -> None:
    nodes.queue[0] = root
    done, listed = 0, 1
    while done < listed:
        place, at = nodes.queue[done], buffer.length[0] + done
        node = nodes.child[place]
        for label in range(nodes.counts.shape[1]):
            buffer.counts[at, label] = nodes.counts[place, label]
        for word in range(nodes.levels.shape[1]):
            buffer.levels[at, word] = nodes.levels[node, word]
        entry = buffer.nodes[at]
        if node == NONE:
            entry.feature, entry.rule, entry.left = LEAF, -1, 0
        else:
            entry.feature, entry.rule, entry.left = nodes.feature[node], nodes.rule[node], listed
            nodes.queue[listed], nodes.queue[listed + 1] = 2 * node, 2 * node + 1
            listed += 2
        done += 1
    buffer.length[0] += listed
