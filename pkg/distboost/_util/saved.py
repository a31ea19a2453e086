"""Dataclasses as JSON values and arrays, and back, through cattrs.

A saved model is untrusted, so nothing is coerced: each field must be there, with exactly its type.
Only one marked `Added` may be absent. A class may define ``validate()`` for what types
cannot say. Each refusal is a ValueError.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, partial
from types import GenericAlias, NoneType, UnionType
from typing import (
    Annotated,
    Any,
    NamedTuple,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats, Ints
from distboost._util.messages import quoted

T = TypeVar("T")


class Key(NamedTuple):
    """Annotates a field that has another name in files, or with None one that they lack."""

    name: str | None


class Codec(NamedTuple):
    """Annotates a type that has another form in files. ``read`` must refuse all else."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any]


class _Later:
    """Annotates a field that older files lack."""


def array_codec(dtype: type, ndim: int = 1, *, finite: bool = True) -> Codec:
    def read(array: Any) -> NDArray[Any]:
        require(array.dtype.newbyteorder("=") == dtype and array.ndim == ndim, "array")
        require(not finite or np.isfinite(array).all(), "array")
        return array.astype(dtype)

    return Codec(read, partial(np.asarray, dtype=dtype))


Unsaved = Annotated[T, Key(None)]
#: A field that older files lack. It then takes its default, which must mean what they meant.
Added = Annotated[T, _Later()]
Vector = Annotated[Floats, array_codec(np.float64)]
Matrix = Annotated[Floats, array_codec(np.float64, 2)]
Int32s = Annotated[Ints, array_codec(np.int32)]
Int64s = Annotated[Ints, array_codec(np.int64)]
#: These may hold infinities and NaN.
WideVector = Annotated[Floats, array_codec(np.float64, finite=False)]
WideMatrix = Annotated[Floats, array_codec(np.float64, 2, finite=False)]


def unstructure(value: object, omit: Iterable[str] = ()) -> dict[str, Any]:
    """A dataclass as JSON values and arrays."""
    return _writer(cast(type, type(value)), tuple(omit))(value)


def structure(saved: Any, hint: Any, name: str, /, **given: Any) -> Any:
    """The value of type ``hint`` that was saved under ``name``, with any ``given`` fields."""
    from cattrs import transform_error

    try:
        if given:
            return _reader(hint, tuple(given))(saved, given)
        return _converter().structure(saved, hint)
    except Exception as error:
        place = transform_error(error, name, lambda *_: "")[0].removeprefix(" @ ")
        detail = error.name if isinstance(error, _Damaged) else ""
        raise _Damaged(f"{place}.{detail}".rstrip(".")) from None


def require(condition: Any, name: str) -> None:
    if not condition:
        raise _Damaged(name)


def require_below(indices: NDArray[Any], end: Any, name: str) -> None:
    require(((indices >= 0) & (indices < end)).all(), name)


def require_shape(holder: Any, shape: tuple[int, ...], *names: str) -> None:
    for name in names:
        require(getattr(holder, name).shape == shape, name)


class _Damaged(ValueError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The saved model is damaged: {quoted(name)} is missing or invalid.")
        self.name = name


@cache
def _converter() -> Any:
    """Made at its first use, as cattrs is slow to import."""
    from cattrs import Converter

    converter = Converter(unstruct_collection_overrides={tuple: list})
    for kind in (str, int, float, bool):
        converter.register_structure_hook(kind, _exactly)
    reads = converter.register_structure_hook_factory
    writes = converter.register_unstructure_hook_factory
    reads(lambda hint: get_origin(hint) is tuple, _tuple_reader)
    reads(lambda hint: get_origin(hint) in (Union, UnionType), lambda _: _first_that_fits)
    reads(is_dataclass, lambda cls: lambda saved, _: _reader(cls, ())(saved, {}))
    writes(is_dataclass, lambda cls: _writer(cls, ()))
    has_codec = partial(_mark, kind=Codec)
    reads(has_codec, lambda hint: lambda saved, _: _mark(hint, Codec).read(saved))
    writes(has_codec, lambda hint: _mark(hint, Codec).write)
    return converter


def _exactly(saved: Any, kind: Any) -> Any:
    require(type(saved) is kind and (kind is not float or math.isfinite(saved)), "")
    return saved


def _reader_of(hint: Any) -> Callable[[Any, Any], Any]:
    hook = _converter().get_structure_hook(hint)
    return lambda saved, _: hook(saved, hint)


def _tuple_reader(hint: Any) -> Callable[[Any, Any], tuple[Any, ...]]:
    """cattrs alone would also take text or a dict for a sequence."""
    read = _reader_of(GenericAlias(list, get_args(hint)[:1]))
    return lambda saved, _: tuple(read(_exactly(saved, list), None))


def _first_that_fits(saved: Any, union: Any) -> Any:
    if saved is None and NoneType in get_args(union):
        return None
    *others, last = (hint for hint in get_args(union) if hint is not NoneType)
    for hint in others:
        with suppress(Exception):
            return _converter().structure(saved, hint)
    return _converter().structure(saved, last)


def _mark(hint: Any, kind: type) -> Any:
    return next((m for m in getattr(hint, "__metadata__", ()) if isinstance(m, kind)), None)


def _saved_fields(cls: type, unsaved: tuple[str, ...]) -> dict[str, tuple[str, Any]]:
    """The key and type of each field that files have. cattrs alone would drop its annotations."""
    hints = get_type_hints(cls, include_extras=True)
    keys = {f.name: (_mark(hints[f.name], Key) or Key(f.name)).name for f in fields(cls)}
    return {name: (key, hints[name]) for name, key in keys.items() if key and name not in unsaved}


@cache
def _writer(cls: type, omitted: tuple[str, ...]) -> Callable[[Any], dict[str, Any]]:
    from cattrs.gen import make_dict_unstructure_fn, override

    options: Any = {each.name: override(omit=True) for each in fields(cls)}
    for name, (key, hint) in _saved_fields(cls, omitted).items():
        options[name] = override(rename=key, unstruct_hook=_converter().get_unstructure_hook(hint))
    return make_dict_unstructure_fn(cls, _converter(), **options)


@cache
def _reader(cls: type, given: tuple[str, ...]) -> Callable[[Any, dict[str, Any]], Any]:
    from cattrs.gen import make_dict_structure_fn, override

    saved_fields = _saved_fields(cls, given)
    options: Any = {each.name: override(struct_hook=lambda value, _: value) for each in fields(cls)}
    for name, (_, hint) in saved_fields.items():
        options[name] = override(struct_hook=_reader_of(hint))
    build: Any = make_dict_structure_fn(cls, _converter(), **options)
    # No type takes the ellipsis, so an absent entry is refused even if its field has a default.
    required = {name: ... for name, (_, hint) in saved_fields.items() if not _mark(hint, _Later)}

    def read(saved: Any, values: dict[str, Any]) -> Any:
        _exactly(saved, dict)
        found = {name: saved[key] for name, (key, _) in saved_fields.items() if key in saved}
        value = build(required | found | values, cls)
        if hasattr(value, "validate"):
            value.validate()
        return value

    return read
