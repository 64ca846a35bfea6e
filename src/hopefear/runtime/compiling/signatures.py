"""The types that a kernel is compiled for, read from its annotations."""

from collections.abc import Callable
from itertools import product
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numba import from_dtype, types

Signature = tuple[Any, ...]


def declared_signatures(function: Callable[..., Any]) -> list[Signature]:
    """There is one, unless an annotation is a union."""
    hints = get_type_hints(function, include_extras=True)
    return list(product(*(_types_of(hint) for name, hint in hints.items() if name != "return")))


def signature_for(function: Callable[..., Any], given: Signature) -> Signature:
    """Arguments that fit no declared signature get one of their own."""
    declared = (each for each in declared_signatures(function) if _all_fit(given, each))
    return next(declared, given)


def _types_of(hint: Any) -> list[Any]:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return [kind for part in parts for kind in _types_of(part)]
    if origin is Annotated:
        dtypes = [part for part in parts[1:] if isinstance(part, np.dtype)]
        dimensions = [part for part in parts[1:] if isinstance(part, int)]
        return [types.Array(from_dtype(each), max(dimensions, default=1), "C") for each in dtypes]
    if origin is tuple:
        return list(map(types.BaseTuple.from_types, product(*map(_types_of, parts))))
    if hasattr(hint, "_fields"):
        fields = map(_types_of, get_type_hints(hint, include_extras=True).values())
        return [types.BaseTuple.from_types(members, hint) for members in product(*fields)]
    is_number = isinstance(hint, type) and issubclass(hint, int | float | np.number)
    return [from_dtype(np.dtype(hint))] if is_number else []


def _all_fit(given: Any, declared: Any) -> bool:
    return len(given) == len(declared) and all(map(_fits, given, declared))


def _fits(given: Any, declared: Any) -> bool:
    """Whether an array is read-only makes no difference to machine code."""
    if isinstance(given, types.BaseTuple) and isinstance(declared, types.BaseTuple):
        classes = {getattr(each, "instance_class", None) for each in (given, declared)}
        return len(classes) == 1 and _all_fit(given, declared)
    if isinstance(given, types.Array) and isinstance(declared, types.Array):
        has_shape = (given.ndim, given.layout) == (declared.ndim, declared.layout)
        return has_shape and _items_of(given) == _items_of(declared)
    scalars = types.Number, types.Boolean
    if isinstance(given, scalars) and isinstance(declared, scalars):
        return bool(np.can_cast(given.name, declared.name))
    return False


def _items_of(array: Any) -> Any:
    """NumPy's files forget that a record type is aligned, so only its layout counts."""
    items = array.dtype
    return (items.fields, items.size) if isinstance(items, types.Record) else items
