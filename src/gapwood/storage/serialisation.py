"""A fitted model as the parts of a file, and back: JSON, a block of arrays, and XGBoost's JSON.

In the JSON, lists, text, numbers, booleans and null stand for themselves. Any other value is
`{form: content}`, and one of gapwood's own objects is `{"object": n}`, a place in a table. A
file chooses only among the tables of forms and kinds.
"""

import dataclasses
import hashlib
import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, Future
from functools import cache, cached_property
from typing import Any

import numpy as np

from gapwood.storage.kinds import ESTIMATORS, HOLD_TRAINING_ROWS, class_of, tag_of
from gapwood.storage.values import FORMS
from gapwood.storage.versions import brought_up_to_date

_STATE, _ARRAYS = "model.json", "arrays.bin"
_ALIGNMENT = 64
_PLAIN_DTYPES = "biufcmMSU"

_ATOMS = frozenset({type(None), bool, int, str})
_ROUTING = "_metadata_request"  # scikit-learn's note of how one pipeline passes on `groups`


def pack(roots: Mapping[str, Any], training_rows: bool) -> dict[str, list[Any]]:
    """Each part's pieces of bytes. They depend on the values alone, not on what is shared."""
    packer = _Packer(training_rows)
    packed = {name: packer.pack(value, name) for name, value in roots.items()}
    objects = ",\n".join(packer.objects)
    state = f'{{"roots":{_text(packed)},"objects":[\n{objects}\n]}}\n'
    return {_STATE: [state.encode()], _ARRAYS: packer.arrays, **packer.boosters}


def _booster_probe(booster: Any) -> list[float]:
    """A booster's margins for a row of gaps, which show whether it was read as it was written."""
    row = np.full((1, booster.num_features()), np.nan, np.float32)
    margins = booster.inplace_predict(row, predict_type="margin", validate_features=False)
    return margins.ravel().tolist()


def _is_constant(kind: type) -> bool:
    """Whether equal objects of this class can be one object."""
    return issubclass(kind, tuple) or getattr(
        getattr(kind, "__dataclass_params__", None), "frozen", False
    )


def _declared_fields(kind: type) -> tuple[str, ...] | None:
    """Those of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", None)


class _Packer:
    def __init__(self, training_rows: bool) -> None:
        self.objects: list[str] = []
        self.arrays: list[Any] = []
        self.boosters: dict[str, list[Any]] = {}
        self._training_rows, self._size = training_rows, 0
        self._offsets: dict[bytes, int] = {}
        self._places: dict[str, int] = {}
        self._seen: dict[int, tuple[Any, int]] = {}  # holding the object keeps its id taken

    def pack(self, value: Any, where: str) -> Any:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if tag := tag_of(kind):
            return {"object": self._object(tag, value, where)}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if isinstance(value, np.generic):
            return self._scalar(value, where)
        if kind is list:
            return self._each(value, where)
        if kind is tuple or (isinstance(value, tuple) and not _is_ours(kind)):
            return {"tuple": self._each(value, where)}
        if kind in (set, frozenset):
            return {kind.__name__: self._each(sorted(value, key=repr), where)}
        if isinstance(value, Mapping):
            pairs = value.items()
            return {
                "dict": [[self.pack(k, where), self.pack(v, f"{where}[{k!r}]")] for k, v in pairs]
            }
        if (kind.__module__, kind.__name__) == ("xgboost.core", "Booster"):
            name = f"xgboost/{len(self.boosters)}.json"
            self.boosters[name] = [value.save_raw("json")]
            return {"booster": [name, self.pack(_booster_probe(value), where)]}
        for name, form in FORMS.items():
            if isinstance(value, form.type):
                return {name: self._each(form.parts(value), where)}
        if _is_ours(kind) and hasattr(value, "study_"):  # `save` writes the study beside it
            return self.pack(value.estimator_, where)
        raise TypeError(_refusal(value, where))

    def _each(self, values: Iterable[Any], where: str) -> list[Any]:
        return [v if type(v) in _ATOMS else self.pack(v, where) for v in values]

    def _object(self, tag: str, value: Any, where: str) -> int:
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if tag in HOLD_TRAINING_ROWS and hasattr(value, "table_") and not self._training_rows:
            raise ValueError(
                f"{where} is a {type(value).__name__}, which predicts from its training table, so "
                "its file would hold every training row. To allow that, pass training_rows=True."
            )
        fields = {n: self.pack(v, f"{where}.{n}") for n, v in sorted(_state(value).items())}
        text, place = _text([tag, fields]), len(self.objects)
        if _is_constant(type(value)):
            place = self._places.setdefault(text, place)
            self._seen[id(value)] = value, place
        if place == len(self.objects):
            self.objects.append(text)
        return place

    def _array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.kind in "OT":
            return {"objects": [array.shape, self._each(array.ravel().tolist(), where)]}
        if array.dtype.kind not in _PLAIN_DTYPES or isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{where} is an array of {array.dtype} that a model file cannot hold.")
        # Kernels are compiled for one layout, and sums run in its order.
        order: Any = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        array = np.asarray(array, array.dtype.newbyteorder("<"))
        content = array.ravel(order).view(np.uint8)
        digest = hashlib.sha256(content.data).digest()
        if digest not in self._offsets:
            self._offsets[digest] = self._size
            self.arrays += [content, bytes(-len(content) % _ALIGNMENT)]
            self._size += len(content) + len(self.arrays[-1])
        return {"array": [array.dtype.str, array.shape, order, self._offsets[digest]]}

    def _scalar(self, value: np.generic, where: str) -> Any:
        if value.dtype.kind in "biufU" and type(value.item()) in (*_ATOMS, float):
            return {"number": [value.dtype.str, self.pack(value.item(), where)]}
        return {"scalar": self._array(np.asarray(value), where)}


def _state(value: Any) -> dict[str, Any]:
    """An object's fields, without its caches."""
    kind = type(value)
    if (names := _declared_fields(kind)) is not None:
        return {name: getattr(value, name) for name in names}
    state = value.__getstate__() or {}
    return {
        name: field
        for name, field in state.items()
        if name != _ROUTING and not isinstance(getattr(kind, name, None), cached_property)
    }


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("gapwood.")


def _refusal(value: Any, where: str) -> str:
    kind = type(value)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if _is_ours(kind):
        return f"{where} is a {name}, which has no tag in gapwood.storage.kinds."
    if hasattr(value, "fit"):
        base = next((b.__name__ for b in kind.__mro__ if tag_of(b) in ESTIMATORS), None)
        return (
            f"{where} is a {name}{f', a subclass of {base}' if base else ''}. Only gapwood's own "
            "estimators can be saved, because opening any other would mean running its code."
        )
    return f"{where} holds a {name}, which a model file cannot hold. Use text or numbers."


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


class Unpacker:
    """Builds, and imports the classes of, only the roots that are asked for."""

    def __init__(self, version: int, parts: Mapping[str, np.ndarray]) -> None:
        state = json.loads(parts[_STATE].tobytes())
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
        for name in self._parts.keys() - {_STATE, _ARRAYS}:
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
        if _is_constant(type(built)):
            self._constants[place] = built
        return built

    def _array(self, dtype_name: str, shape: list[int], order: Any, offset: int) -> np.ndarray:
        dtype, block = _plain_dtype(dtype_name), self._parts[_ARRAYS]
        size = math.prod(shape) * dtype.itemsize
        if min([offset, *shape]) < 0 or offset % _ALIGNMENT or offset + size > len(block):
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
        if not np.allclose(_booster_probe(booster), self._unpack(probe), rtol=1e-4, atol=1e-4):
            raise ValueError(f"XGBoost {xgboost.__version__} misreads its trees. Upgrade XGBoost")
        return booster


def _parsed(xgboost: Any, text: np.ndarray) -> Any:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(text.data))


def _plain_dtype(name: str) -> np.dtype:
    dtype = np.dtype(str(name))
    if dtype.kind not in _PLAIN_DTYPES:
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
    if (declared := _declared_fields(kind)) is not None:
        return frozenset(declared), True
    return frozenset(inspect.signature(kind).parameters if tag in ESTIMATORS else ()), False
