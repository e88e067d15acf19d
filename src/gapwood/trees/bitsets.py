"""Sets of rows as bits, so that counting a split's classes is AND and popcount."""

from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gapwood.compiled import lean_kernel
from gapwood.trees.candidates import Candidates

_LANES = 8
BLOCK_ROWS = 64 * _LANES


class RowIndex(NamedTuple):
    """Rows sorted by class, each class padded to whole blocks of 512."""

    left_rows: np.ndarray  # (rules, words): the rows that each rule sends left
    all_rows: np.ndarray  # (words,)
    class_blocks: np.ndarray  # (classes + 1,): the block at which each class starts
    class_counts: np.ndarray  # (classes,)


def index_rows(
    candidates: Candidates, binned: np.ndarray, labels: np.ndarray, n_classes: int
) -> RowIndex:
    counts = np.bincount(labels, minlength=n_classes)
    class_blocks = np.append(0, np.cumsum(-(-counts // BLOCK_ROWS)))
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    padding = class_blocks[:-1] * BLOCK_ROWS - (counts.cumsum() - counts)
    position = np.empty(len(labels), np.int64)
    position[order] = np.arange(len(labels)) + np.repeat(padding, counts)

    n_words = int(class_blocks[-1]) * _LANES
    left_rows = empty_sets(len(candidates.rules), n_words)
    all_rows = np.zeros(n_words, np.uint64)
    by_bin = np.empty((int(binned.max()) + 1, n_words), np.uint64)
    _fill_index(candidates, binned, position, by_bin, left_rows, all_rows)
    return RowIndex(left_rows, all_rows, class_blocks, counts)


def empty_sets(n_sets: int, n_words: int) -> np.ndarray:
    """Uninitialised row sets that start on cache lines. Pages cost memory only once written."""
    words = np.empty(n_sets * n_words + _LANES, np.uint64)
    skip = -words.ctypes.data // 8 % _LANES
    return words[skip : skip + n_sets * n_words].reshape(n_sets, n_words)


@lean_kernel
def _fill_index(
    candidates: Candidates,
    binned: np.ndarray,
    position: np.ndarray,
    by_bin: np.ndarray,
    left_rows: np.ndarray,
    all_rows: np.ndarray,
) -> None:
    for row in range(len(position)):
        all_rows[position[row] >> 6] |= np.uint64(1) << np.uint64(position[row] & 63)
    for feature in candidates.features:
        bins = binned[feature.column]
        n_bins = 0
        for rule in range(feature.first, feature.stop):
            n_bins = max(n_bins, candidates.rules[rule].high + 1)
        for value in range(min(n_bins, len(by_bin))):
            for word in range(len(all_rows)):
                by_bin[value, word] = 0
        for row in range(len(position)):
            if bins[row] < n_bins:
                bit = np.uint64(1) << np.uint64(position[row] & 63)
                by_bin[bins[row], position[row] >> 6] |= bit
        for rule in range(feature.first, feature.stop):
            low, high = candidates.rules[rule].low, candidates.rules[rule].high
            out = left_rows[rule]
            # A threshold adds one bin to the rule before it.
            extends = not feature.unordered and rule > candidates.rules[rule].first
            for word in range(len(out)):
                out[word] = left_rows[rule - 1, word] if extends else np.uint64(0)
            for value in range(high if extends else low, min(high + 1, len(by_bin))):
                for word in range(len(out)):
                    out[word] |= by_bin[value, word]


@cast(Any, intrinsic)  # callers do not pass the typing context
def narrow_and_count(
    typing_context: Any,
    out: Any,
    rows: Any,
    gate: Any,
    side: Any,
    split: Any,
    first: Any,
    stop: Any,
) -> Any:
    """Over blocks `first` to `stop`, set `out` to the `rows` on one `side` of `gate` (0: inside),
    and return how many of those are in `split`.

    Written as vector instructions because numba's own loops end in a long scalar tail.
    """
    block = ir.VectorType(ir.IntType(64), _LANES)
    index = types.int64

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def blocks_of(k: int) -> Any:
            array = context.make_array(signature.args[k])(context, builder, arguments[k])
            return builder.bitcast(array.data, block.as_pointer())

        target, source, gates, splits = (blocks_of(k) for k in (0, 1, 2, 4))
        zero = ir.Constant(block, None)
        flip = builder.select(cgutils.is_null(builder, arguments[3]), zero, builder.not_(zero))
        popcount = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(block, [block]), f"llvm.ctpop.v{_LANES}i64"
        )
        add_lanes = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(64), [block]),
            f"llvm.vector.reduce.add.v{_LANES}i64",
        )
        total = cgutils.alloca_once_value(builder, zero)
        with cgutils.for_range(builder, start=arguments[5], count=arguments[6]) as loop:

            def load(pointer: Any) -> Any:
                return builder.load(builder.gep(pointer, [loop.index]), align=8)

            kept = builder.and_(load(source), builder.xor(load(gates), flip))
            builder.store(kept, builder.gep(target, [loop.index]), align=8)
            counted = builder.call(popcount, [builder.and_(kept, load(splits))])
            builder.store(builder.add(builder.load(total), counted), total)
        return builder.call(add_lanes, [builder.load(total)])

    return index(out, rows, gate, index, split, index, index), generate
