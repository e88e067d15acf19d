"""A net's weights and their prior, for NumPy and JAX arrays alike.

A net has one hidden layer, and direct links from the inputs to the outputs. Its outputs are the
contrasts between the class logits, one fewer than the classes, and then the log of their noise.
Every weight is a product of standard normal latents and fixed scales, so one flat vector with a
standard normal prior describes the net.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert

_BIAS_SCALE = 3.0
_DIRECT_SCALE = 2.0
_HIDDEN_SCALE = 3.0
_OUTPUT_SCALE = 3.0
# Each layer and each input has a log-normal factor, so the data choose how sharp the net is and
# which inputs it ignores.
_LAYER_SD = 0.7
_INPUT_SD = 0.7


class Sizes(NamedTuple):
    terms: int
    hidden: int
    classes: int

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the latents: the five parts of `Weights`, the layers' factors and the inputs'."""
        terms, hidden, classes = self
        layers = [(terms, hidden), (hidden,), (hidden, classes), (terms, classes), (classes,)]
        return [*layers, (3,), (terms,)]

    @property
    def n_latents(self) -> int:
        return sum(map(math.prod, self.shapes))


class Prior(NamedTuple):
    """Factors on the weights from each term and into each output. Zero switches one off."""

    terms: Any
    outputs: Any


class Weights(NamedTuple):
    """Any leading axes count nets or draws."""

    hidden: Any  # (terms, hidden)
    hidden_bias: Any  # (hidden,)
    output: Any  # (hidden, outputs)
    direct: Any  # (terms, outputs)
    bias: Any  # (outputs,)


def split_latents(latents: Any, sizes: Sizes) -> list[Any]:
    parts, start = [], 0
    for shape in sizes.shapes:
        stop = start + math.prod(shape)
        parts.append(latents[..., start:stop].reshape(*latents.shape[:-1], *shape))
        start = stop
    return parts


def weights_of(latents: Any, sizes: Sizes, prior: Prior, xp: Any = np) -> Weights:
    hidden, hidden_bias, output, direct, bias, layers, inputs = split_latents(latents, sizes)
    gains = xp.exp(_LAYER_SD * layers)[..., None, None]
    reach = (prior.terms * xp.exp(_INPUT_SD * inputs))[..., None]
    each_unit = _OUTPUT_SCALE / math.sqrt(max(sizes.hidden, 1))
    return Weights(
        hidden * reach * gains[..., 0, :, :] * _HIDDEN_SCALE,
        hidden_bias * gains[..., 0, 0, :],
        output * prior.outputs * gains[..., 1, :, :] * each_unit,
        direct * reach * prior.outputs * gains[..., 2, :, :] * _DIRECT_SCALE,
        bias * prior.outputs * _BIAS_SCALE,
    )


def contrasts(n_classes: int) -> np.ndarray:
    """(classes - 1, classes): orthonormal rows that sum to zero.

    A softmax ignores a shift of all logits. With a weight for each class, independent posteriors
    would each take the whole variance of a difference, and so double it.
    """
    return helmert(n_classes)
