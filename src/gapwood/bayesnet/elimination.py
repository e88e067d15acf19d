"""Exact inference by variable elimination, planned afresh for each row.

A plan is a few operations on sets of nodes, so every row may have its own pattern of gaps.
`tables` is (cells, draws), and the innermost loops run over the draws.
"""

from typing import NamedTuple

import numpy as np

from gapwood.bayesnet.graph import UNOBSERVED, Layout
from gapwood.compiled import inlined, kernel, lean_kernel, trailing_zeros, wide

LEAST_PROBABILITY = 2.0**-30
"""Times _SCALE, each of at most 64 factors lies within 2 ** ±15, so no product can underflow."""
_SCALE = 2.0**15
_WORK_VALUES = 2**21


class Scratch(NamedTuple):
    """Summing out node v leaves a product in `work`, with v as its slowest axis, then its sum."""

    work: np.ndarray  # (cells, lanes), a lane for each draw in hand
    places: np.ndarray  # (cells,) of a factor, for each cell of the product
    products: np.ndarray  # (nodes,) where each starts
    sums: np.ndarray  # (nodes,) likewise
    scopes: np.ndarray  # (nodes,) sets: the axes of each sum
    strides: np.ndarray  # (nodes, nodes) of each sum


@kernel
def class_probabilities(layout: Layout, tables: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(draws, rows, classes) for `states` of (rows, nodes), in which the target is unobserved."""
    target, n_draws = len(layout.sizes) - 1, tables.shape[1]
    out = np.empty((n_draws, len(states), layout.sizes[target]))
    lanes = min(max(_WORK_VALUES // layout.elimination_cells, 1), n_draws)
    scratch = _scratch(layout, lanes)
    for first in range(0, n_draws, lanes):
        _fill_probabilities(layout, tables, states, first, scratch, out[first : first + lanes])
    return out


@lean_kernel
def _fill_probabilities(
    layout: Layout,
    tables: np.ndarray,
    states: np.ndarray,
    first: int,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    target = len(layout.sizes) - 1
    for row in range(len(states)):
        hidden, informed = _hidden_and_informed(layout, states[row])
        informed |= layout.lineages[target]
        # Only the tables that reach the target through unobserved nodes can move it.
        reached, used, before = 1 << target, 0, -1
        while used != before:
            before = used
            for node in range(target + 1):
                if informed >> node & 1 and layout.families[node] & reached:
                    used |= 1 << node
                    reached |= layout.families[node] & hidden
        _eliminate(layout, tables, first, len(out), states[row], reached, used, scratch)
        for lane in range(len(out)):
            total = scratch.work[scratch.sums[target], lane]
            for label in range(out.shape[2]):
                out[lane, row, label] = scratch.work[scratch.products[target] + label, lane] / total


@kernel
def draw_gaps(
    layout: Layout, tables: np.ndarray, states: np.ndarray, uniforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, nodes) with each row's gaps drawn jointly, given the rest; and the counts of cells.

    A gap with nothing observed below it says nothing about the tables, and is not counted.
    """
    completed, counts = states.copy(), np.zeros(len(tables), np.int64)
    _complete(layout, tables, uniforms, _scratch(layout, 1), completed, counts)
    return completed, counts


@lean_kernel
def _complete(
    layout: Layout,
    tables: np.ndarray,
    uniforms: np.ndarray,
    scratch: Scratch,
    states: np.ndarray,
    counts: np.ndarray,
) -> None:
    n_nodes, n_used = len(layout.sizes), 0
    for row in range(len(states)):
        own = states[row]
        hidden, informed = _hidden_and_informed(layout, own)
        summed = hidden & informed
        _eliminate(layout, tables, wide(0), wide(1), own, summed, informed, scratch)
        for position in range(n_nodes - 1, -1, -1):
            node = layout.elimination[position]
            if summed >> node & 1:
                cell = _offset(scratch.strides[node], scratch.scopes[node], own)
                aim = uniforms[n_used] * scratch.work[scratch.sums[node] + cell, 0]
                size, start = layout.sizes[node], scratch.products[node]
                step = (scratch.sums[node] - start) // size
                own[node] = _pick(scratch.work, start + cell, step, size, aim)
                n_used += 1
        for node in layout.topological_order:
            parents = layout.families[node] ^ 1 << node
            start = layout.starts[node] + _offset(layout.strides[node], parents, own)
            if informed >> node & 1:
                counts[start + own[node]] += 1
            else:
                own[node] = _pick(tables, start, 1, layout.sizes[node], uniforms[n_used])
                n_used += 1


@kernel
def _scratch(layout: Layout, lanes: int) -> Scratch:
    n_nodes, n_cells = len(layout.sizes), layout.elimination_cells
    vectors = np.empty((n_nodes + 3, n_nodes), np.int64)
    work, places = np.empty((2 * n_cells, lanes)), np.empty(n_cells, np.int64)
    return Scratch(work, places, vectors[0], vectors[1], vectors[2], vectors[3:])


@lean_kernel
def _eliminate(
    layout: Layout,
    tables: np.ndarray,
    first: int,
    lanes: int,
    states: np.ndarray,
    hidden: int,
    tables_left: int,
    scratch: Scratch,
) -> None:
    """Sums the `hidden` nodes out of the product of the tables in the set `tables_left`."""
    work, sums_left, top = scratch.work, 0, 0
    for node in layout.elimination:
        if not hidden >> node & 1:
            continue
        own_tables, table_scope = _holding(node, tables_left, layout.families)
        own_sums, sum_scope = _holding(node, sums_left, scratch.scopes)
        tables_left, sums_left = tables_left ^ own_tables, sums_left ^ own_sums | 1 << node
        scope = (table_scope | sum_scope) & hidden ^ 1 << node
        n_kept, axes = 1, scope
        while axes:
            axis, axes = trailing_zeros(axes), axes & axes - 1
            scratch.strides[node, axis] = n_kept
            n_kept *= layout.sizes[axis]
        end = top + n_kept * layout.sizes[node]
        scratch.products[node], scratch.sums[node], scratch.scopes[node] = top, end, scope
        product = work[top:end]
        product[:] = 1.0
        while own_tables:
            factor, own_tables = trailing_zeros(own_tables), own_tables & own_tables - 1
            strides, family = layout.strides[factor], layout.families[factor]
            scratch.places[0] = layout.starts[factor] + _offset(strides, family & ~hidden, states)
            _find_places(layout.sizes, scope, node, strides, family, scratch.places)
            _multiply(product, tables, scratch.places, first, lanes, _SCALE)
        while own_sums:
            factor, own_sums = trailing_zeros(own_sums), own_sums & own_sums - 1
            strides, family = scratch.strides[factor], scratch.scopes[factor]
            scratch.places[0] = scratch.sums[factor]
            _find_places(layout.sizes, scope, node, strides, family, scratch.places)
            _multiply(product, work, scratch.places, 0, lanes, 1.0)
        top = end + n_kept
        _add_blocks(product, work[end:top], lanes)


@inlined
def _hidden_and_informed(layout: Layout, states: np.ndarray) -> tuple[int, int]:
    """The unobserved nodes; and the observed with their ancestors, as other tables sum to 1."""
    hidden = informed = 0
    for node in range(len(states)):
        if states[node] == UNOBSERVED:
            hidden |= 1 << node
        else:
            informed |= layout.lineages[node]
    return hidden, informed


@inlined
def _holding(node: int, factors: int, scopes: np.ndarray) -> tuple[int, int]:
    """Those of the factors that have the node as an axis, and all their axes."""
    found = axes = 0
    while factors:
        factor, factors = trailing_zeros(factors), factors & factors - 1
        holds = scopes[factor] >> node & 1
        found |= holds << factor
        axes |= holds * scopes[factor]
    return found, axes


@inlined
def _offset(strides: np.ndarray, nodes: int, states: np.ndarray) -> int:
    offset = 0
    while nodes:
        node, nodes = trailing_zeros(nodes), nodes & nodes - 1
        offset += strides[node] * states[node]
    return offset


@inlined
def _find_places(
    sizes: np.ndarray, scope: int, node: int, strides: np.ndarray, family: int, places: np.ndarray
) -> None:
    """Extends places[0] along each axis of a product: those of `scope`, then the node's."""
    length, axis = 1, -1
    while axis != node:
        axis, scope = trailing_zeros(scope) if scope else node, scope & scope - 1
        step = strides[axis] * (family >> axis & 1)
        for state in range(1, sizes[axis]):
            for cell in range(length):
                places[np.uint64(state * length + cell)] = places[cell] + state * step
        length *= sizes[axis]


@inlined
def _multiply(
    product: np.ndarray, factor: np.ndarray, places: np.ndarray, first: int, lanes: int, by: float
) -> None:
    if lanes == 1:  # spares each cell the start of a vectorised loop
        for cell in range(len(product)):
            product[cell, 0] *= factor[np.uint64(places[cell]), first] * by
        return
    for cell in range(len(product)):
        values = factor[places[cell], first:]
        for lane in range(lanes):
            product[cell, lane] *= values[lane] * by


@inlined
def _add_blocks(product: np.ndarray, total: np.ndarray, lanes: int) -> None:
    total[:] = 0.0
    for start in range(0, len(product), len(total)):
        block = product[start:]
        for cell in range(len(total)):
            for lane in range(lanes):
                total[cell, lane] += block[cell, lane]


@inlined
def _pick(weights: np.ndarray, start: int, step: int, size: int, aim: float) -> int:
    state = 0
    for earlier in range(size - 1):
        aim -= weights[start + earlier * step, 0]
        state += aim >= 0
    return state
