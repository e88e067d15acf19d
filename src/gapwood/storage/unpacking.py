"""The parts of a file as objects again. A file chooses only among the tables of forms and kinds."""

import inspect
import json
import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from functools import cache
from typing import Any

import numpy as np

from gapwood.storage.kinds import ESTIMATORS, class_of
from gapwood.storage.packing import (
    ALIGNMENT,
    ARRAYS,
    PLAIN_DTYPES,
    STATE,
    booster_probe,
    declared_fields,
    is_constant,
)
from gapwood.storage.values import FORMS
from gapwood.storage.versions import brought_up_to_date


class Unpacker:
    """Builds, and imports the classes of, only the roots that are asked for."""

    def __init__(self, version: int, parts: Mapping[str, np.ndarray]) -> None:
        state = json.loads(parts[STATE].tobytes())
        self._version, self._parts = version, parts
        self._roots, self._objects = state["roots"], state["objects"]
        self._constants: dict[int, Any] = {}
        self._taken: set[int] = set()
        self._parsing: dict[str, Future] = {}
        self._forms: dict[str, Callable[[Any], Any]] = {
            "object": self._object,
            "array": lambda content: self._array(*content),
            "objects": lambda content: self._object_array(*content),
            "number": lambda content: _plain_dtype(content[0]).type(self._unpack(content[1])),
            "scalar": lambda array: self._unpack(array)[()],
            "float": float,
            "tuple": lambda items: tuple(self._unpack(items)),
            "set": lambda items: set(self._unpack(items)),
            "frozenset": lambda items: frozenset(self._unpack(items)),
            "dict": lambda pairs: dict(self._unpack(pairs)),
            "booster": lambda content: self._booster(*content),
        }

    def root(self, name: str) -> Any:
        """None if the file has no such root."""
        return self._unpack(self._roots.get(name))

    def parse_ahead(self, pool: Executor) -> None:
        for name in self._parts.keys() - {STATE, ARRAYS}:
            import xgboost

            self._parsing[name] = pool.submit(_parsed, xgboost, self._parts[name])

    def _unpack(self, value: Any) -> Any:
        if type(value) is list:
            return [self._unpack(item) for item in value]
        if type(value) is not dict:
            return value
        ((form, content),) = value.items()
        if form in self._forms:
            return self._forms[form](content)
        return FORMS[form].build(*self._unpack(content))

    def _object(self, place: int) -> Any:
        if place in self._constants:
            return self._constants[place]
        tag, packed = self._objects[place]
        fields = {name: self._unpack(value) for name, value in packed.items()}
        tag, fields = brought_up_to_date(tag, fields, self._version)
        built = _build(tag, fields)
        if is_constant(type(built)):
            self._constants[place] = built
        return built

    def _array(self, dtype_name: str, shape: list[int], order: Any, offset: int) -> np.ndarray:
        dtype, block = _plain_dtype(dtype_name), self._parts[ARRAYS]
        size = math.prod(shape) * dtype.itemsize
        if min([offset, *shape]) < 0 or offset % ALIGNMENT or offset + size > len(block):
            raise ValueError("an array lies outside the block of arrays")
        array = block[offset : offset + size].view(dtype).reshape(shape, order=order)
        # Equal arrays are stored once, but a change to one must not show in another.
        shared = offset in self._taken
        if size:
            self._taken.add(offset)
        return array.astype(dtype.newbyteorder("="), copy=shared)

    def _object_array(self, shape: list[int], items: list[Any]) -> np.ndarray:
        return np.fromiter(self._unpack(items), object, len(items)).reshape(shape)

    def _booster(self, name: str, probe: list[Any]) -> Any:
        import xgboost

        ahead = self._parsing.pop(name, None)
        booster = ahead.result() if ahead else _parsed(xgboost, self._parts[name])
        # XGBoost 3.0, for one, silently drops the intercept that a later version wrote.
        if not np.allclose(booster_probe(booster), self._unpack(probe), rtol=1e-4, atol=1e-4):
            raise ValueError(f"XGBoost {xgboost.__version__} misreads its trees. Upgrade XGBoost")
        return booster


def _parsed(xgboost: Any, text: np.ndarray) -> Any:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(text.data))


def _plain_dtype(name: str) -> np.dtype:
    dtype = np.dtype(str(name))
    if dtype.kind not in PLAIN_DTYPES:
        raise ValueError(f"an array has the dtype {name!r}")
    return dtype


def _build(tag: str, fields: dict[str, Any]) -> Any:
    kind: Any = class_of(tag)
    needed, is_closed = _needed_fields(tag)
    extra = fields.keys() - needed
    if not is_closed:  # fitted attributes may come beside the settings, but hide no method
        extra = {name for name in extra if hasattr(kind, name) or not name.isidentifier()}
    if odd := extra | (needed - fields.keys()):
        raise ValueError(f"the fields {sorted(odd)} do not fit a {kind.__name__}")
    if issubclass(kind, tuple):
        return kind(**fields)
    built = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(built, name, value)
    return built


@cache
def _needed_fields(tag: str) -> tuple[frozenset[str], bool]:
    """The fields that an object must have, and whether they are all that it may have."""
    kind = class_of(tag)
    if (declared := declared_fields(kind)) is not None:
        return frozenset(declared), True
    return frozenset(inspect.signature(kind).parameters if tag in ESTIMATORS else ()), False
