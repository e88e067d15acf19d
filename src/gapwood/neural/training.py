"""Mean-field variational inference of nets. This is the only module that imports JAX.

Compiling takes far longer than a small fit, so nothing that is compiled depends on the number of
rows, steps or nets: a call makes a fixed number of steps, on batches and noise that NumPy drew.
"""

import os
import threading
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.sharding import make_single_device_sharding
from jaxlib.xla_client import make_cpu_client
from numpyro.distributions import Normal
from numpyro.infer import TraceMeanField_ELBO

from gapwood.neural.weights import Prior, Sizes, Weights, contrasts, weights_of
from gapwood.parallel import Progress, map_threads, thread_count

_BATCH_ROWS = 128
_CALL_STEPS = 25
_INITIAL_SCALE, _INITIAL_SD = 0.3, 0.1
_INITIAL_ROW_WEIGHT = 10.0
_OPTIONS: Any = {"xla_cpu_multi_thread_eigen": False, "xla_cpu_parallel_codegen_split_count": 1}
# Steps times latents, below which a net trains faster than another lane compiles.
_LANE_WORK = 10_000_000
# Guards the environment, and numpyro's one global stack of effect handlers.
_SHARED_STATE = threading.Lock()


class NetData(NamedTuple):
    """`terms` is (rows, sizes.terms), `labels` counts from 0, and all floats have 32 bits."""

    terms: np.ndarray
    labels: np.ndarray
    sizes: Sizes
    prior: Prior
    n_steps: int
    rate: float


class FittedNet(NamedTuple):
    """The latents' independent normal posteriors, and the negative ELBO a row along the way."""

    mean: np.ndarray
    sd: np.ndarray
    losses: np.ndarray


class _Batch(NamedTuple):
    terms: Any
    labels: Any
    noise: Any


class _Run(NamedTuple):
    prior: Prior
    n_rows: Any
    n_steps: Any
    rate: Any


def train_nets(
    data: NetData, streams: list[np.random.Generator], n_jobs: int | None, progress: Progress
) -> list[FittedNet]:
    """One net from each random stream. Each thread has a lane: a device, and code for it."""
    worth_lanes = data.n_steps * data.sizes.n_latents >= _LANE_WORK
    n_lanes = min(thread_count(n_jobs), len(streams)) if worth_lanes else 1

    def of_lane(lane: int) -> list[FittedNet]:
        with jax.enable_x64(False):  # whatever the caller has set
            return [_train(data, lane, rng, progress) for rng in streams[lane::n_lanes]]

    lanes = map_threads(of_lane, range(n_lanes), n_lanes)
    return [lanes[net % n_lanes][net // n_lanes] for net in range(len(streams))]


def _train(data: NetData, lane: int, rng: np.random.Generator, progress: Progress) -> FittedNet:
    n_rows, n_latents, n_steps = len(data.labels), data.sizes.n_latents, data.n_steps
    n_calls = -(-n_steps // _CALL_STEPS)
    run = _Run(data.prior, *map(np.float32, (n_rows, n_calls * _CALL_STEPS, data.rate)))
    first = {
        "mean": _INITIAL_SCALE * rng.standard_normal(n_latents, np.float32),
        "log_sd": np.full(n_latents, np.log(_INITIAL_SD), np.float32),
    }
    start, advance = _compiled(data.sizes, lane)
    state, losses = start(first), np.empty(n_calls)
    for call, rows in zip(range(n_calls), _shuffled(n_rows, rng), strict=False):
        noise = rng.standard_normal((_CALL_STEPS, n_latents), np.float32)
        batch = _Batch(data.terms[rows], data.labels[rows], noise)
        now = _annealed(run, (call + 1) / n_calls)
        state, loss = advance(state, batch, now)
        losses[call] = float(loss) / now.n_rows
        progress.advance(n_steps / n_calls)
    last = _adam(run).get_params(state)
    return FittedNet(np.array(last["mean"], float), np.exp(np.array(last["log_sd"], float)), losses)


def _annealed(run: _Run, done: float) -> _Run:
    """The run as it stands after this share of its steps. The second half is the true ELBO's.

    A net that starts on the true one tends to switch its hidden units off, or to write hard rows
    off as noise, before it has found what they could teach. So the rows count for more at first,
    and the noise comes in late.
    """
    outputs = run.prior.outputs.copy()
    outputs[-1] *= np.interp(done, (0.25, 0.5), (0, 1))
    weight = _INITIAL_ROW_WEIGHT ** np.interp(done, (0.1, 0.5), (1, 0))
    prior = run.prior._replace(outputs=outputs)
    return run._replace(prior=prior, n_rows=np.float32(run.n_rows * weight))


def log_probabilities(weights: Weights, terms: Any) -> Any:
    """(classes, rows). With the rows last, sums over the few classes run on whole vectors."""
    columns = terms.T
    sums = weights.hidden.T @ columns + weights.hidden_bias[:, None]
    units = sums * jax.lax.rsqrt(1 + sums * sums)
    outputs = weights.output.T @ units + weights.direct.T @ columns + weights.bias[:, None]
    sharpness = 2 * jax.nn.sigmoid(-outputs[-1])
    logits = (contrasts(len(outputs))[..., None] * outputs[:-1, None]).sum(axis=0)
    return jax.nn.log_softmax(logits * sharpness, axis=0)


def _model(sizes: Sizes, batch: _Batch, run: _Run) -> None:
    latents = numpyro.sample("latents", Normal(jnp.zeros(sizes.n_latents), 1).to_event(1))
    log_p = log_probabilities(weights_of(latents, sizes, run.prior, jnp), batch.terms)
    is_label = batch.labels == np.arange(sizes.classes)[:, None]
    numpyro.factor("labels", (log_p * is_label).sum() * run.n_rows / _BATCH_ROWS)


def _guide(sizes: Sizes, batch: _Batch, run: _Run) -> None:
    mean, sd = numpyro.param("mean"), jnp.exp(numpyro.param("log_sd"))
    # JAX's own generator would take most of a step's time, and of the time to compile it.
    with numpyro.handlers.substitute(data={"latents": mean + sd * batch.noise}):
        numpyro.sample("latents", Normal(mean, sd).to_event(1))


def _adam(run: _Run) -> Any:
    """Its rate falls to zero along a cosine, so that the last steps settle."""
    return numpyro.optim.Adam(
        lambda step: run.rate * (1 + jnp.cos(jnp.pi * step / run.n_steps)) / 2, b2=0.99
    )


def _advance(sizes: Sizes, state: Any, batches: _Batch, run: _Run) -> tuple[Any, Any]:
    def step(state: Any, batch: _Batch) -> tuple[Any, Any]:
        def loss(params: Any) -> tuple[Any, None]:
            key = jax.random.key(0)  # never drawn from: the guide has its noise
            return TraceMeanField_ELBO().loss(key, params, _model, _guide, sizes, batch, run), None

        (value, _), state = _adam(run).eval_and_update(loss, state)
        return state, value

    state, losses = jax.lax.scan(step, state, batches)
    return state, losses.mean()


@lru_cache(maxsize=32)
def _compiled(sizes: Sizes, lane: int) -> tuple[Any, Any]:
    """The functions that start and advance the optimiser."""
    with _SHARED_STATE:
        device = make_single_device_sharding(_device(lane))

    def floats(*shape: int, dtype: type = np.float32) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(shape, dtype, sharding=device)

    run = _Run(Prior(floats(sizes.terms), floats(sizes.classes)), floats(), floats(), floats())
    batches = _Batch(
        floats(_CALL_STEPS, _BATCH_ROWS, sizes.terms),
        floats(_CALL_STEPS, _BATCH_ROWS, dtype=np.int32),
        floats(_CALL_STEPS, sizes.n_latents),
    )
    params = dict.fromkeys(["mean", "log_sd"], floats(sizes.n_latents))
    start = jax.jit(_adam(run).init).lower(params)
    with _SHARED_STATE, numpyro.validation_enabled(False):
        advance = jax.jit(partial(_advance, sizes)).lower(start.out_info, batches, run)
    return start.compile(_OPTIONS), advance.compile(_OPTIONS)


@cache
def _device(lane: int) -> Any:
    """A CPU device of our own, with one thread.

    JAX's shared one splits large sums among all cores, which breaks `n_jobs` and makes rounding
    depend on the machine. XLA reads its thread count from the environment, once for each client.
    """
    before = os.environ.get("PJRT_NPROC")
    os.environ["PJRT_NPROC"] = "1"
    try:
        client: Any = make_cpu_client(asynchronous=False)
        return client.devices()[0]
    finally:
        if before is None:
            del os.environ["PJRT_NPROC"]
        else:
            os.environ["PJRT_NPROC"] = before


def _shuffled(n_rows: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """(steps, rows) positions for each call, cut from one shuffle of the rows after another."""
    size, queue = _CALL_STEPS * _BATCH_ROWS, np.empty(0, np.intp)
    while True:
        if len(queue) < size:
            passes = np.tile(np.arange(n_rows), (-(-size // n_rows), 1))
            queue = np.concatenate([queue, rng.permuted(passes, axis=1).ravel()])
        yield queue[:size].reshape(_CALL_STEPS, _BATCH_ROWS)
        queue = queue[size:]
