"""Draws of a net's weights, and the class probabilities that they give."""

from dataclasses import dataclass

import numpy as np

from gapwood.compiled import inlined, kernel
from gapwood.core.posterior import Drawn
from gapwood.neural.weights import Weights, contrasts


@dataclass(eq=False)
class NetPosterior(Drawn):
    """Every array has the draws first."""

    first: np.ndarray  # (terms + 1, hidden + outputs): from the terms and a constant
    second: np.ndarray  # (hidden, outputs)
    beyond: np.ndarray  # (bounded columns, outputs - 1): from each excess over the training range
    stand_ins: np.ndarray  # (terms,)

    @classmethod
    def of(cls, weights: Weights, beyond: np.ndarray, stand_ins: np.ndarray) -> "NetPosterior":
        biases = [weights.hidden_bias[:, None], weights.bias[:, None]]
        first = np.block([[weights.hidden, weights.direct], biases])
        parts = first, weights.output, beyond, stand_ins
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    @property
    def draw_shape(self) -> tuple[int, int]:
        return len(self.second), self.second.shape[2]

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        """With Gumbel noise of scale s on the logits, a class wins with softmax(logits / s)."""
        outputs = self._outputs(binned)
        basis = contrasts(outputs.shape[1])
        logits = sum(row[:, None] * outputs[:, [k]] for k, row in enumerate(basis))
        logits /= _noise_scale(outputs[:, -1:])
        probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
        # Class by class, so that the order of the sum does not depend on the number of rows.
        probabilities /= sum(probabilities[:, [k]] for k in range(probabilities.shape[1]))
        return probabilities.transpose(0, 2, 1).copy()

    def noise(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows,): the posterior median of the noise's scale."""

        def of_block(block: np.ndarray) -> np.ndarray:
            return np.median(_noise_scale(self._outputs(block)[:, -1]), axis=0)

        return self._fill(np.empty(binned.shape[-1]), of_block, binned, n_jobs)

    def _outputs(self, binned: np.ndarray) -> np.ndarray:
        inputs = np.ascontiguousarray(binned)
        return _forward(inputs, self.first, self.second, self.beyond, self.stand_ins)


def _noise_scale(output: np.ndarray) -> np.ndarray:
    """1 for an output of zero, which is all that a net without noise gives."""
    return (1 + np.exp(np.minimum(output, 50))) / 2


@kernel
def _forward(
    inputs: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    beyond: np.ndarray,
    stand_ins: np.ndarray,
) -> np.ndarray:
    """(draws, outputs, rows). Not BLAS, whose rounding of a row depends on the rows beside it."""
    n_draws, n_hidden, n_outputs = second.shape
    n_terms, n_rows = stand_ins.shape[1], inputs.shape[1]
    out = np.empty((n_draws, n_outputs, n_rows))
    sums, values = np.empty((n_hidden + n_outputs, n_rows)), np.empty(n_rows)
    for draw in range(n_draws):
        for unit in range(n_hidden + n_outputs):
            for row in range(n_rows):
                sums[unit, row] = first[draw, n_terms, unit]
        for term in range(n_terms):
            for row in range(n_rows):
                value = inputs[term, row]
                values[row] = stand_ins[draw, term] if np.isnan(value) else value
            _add(sums, 0, first[draw, term], values)
        for unit in range(n_hidden):
            for row in range(n_rows):
                values[row] = sums[unit, row] / np.sqrt(1 + sums[unit, row] ** 2)
            _add(sums, n_hidden, second[draw, unit], values)
        for column in range(beyond.shape[1]):
            _add(sums, n_hidden, beyond[draw, column], inputs[n_terms + column])
        for output in range(n_outputs):
            for row in range(n_rows):
                out[draw, output, row] = sums[n_hidden + output, row]
    return out


@inlined
def _add(sums: np.ndarray, start: int, weights: np.ndarray, values: np.ndarray) -> None:
    for unit in range(len(weights)):
        weight, own = weights[unit], sums[start + unit]
        for row in range(len(values)):
            own[row] += weight * values[row]
