"""Large named tuples, passed between compiled functions as one pointer.

Numba passes a tuple field by field. A decoder's job has hundreds, and copying them at every call
would be most of the code that there is to compile.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

_MOST_ARRAYS_BY_VALUE = 3


class Referenced(types.NamedTuple):  # type: ignore[misc]
    def __init__(self, plain: Any) -> None:
        super().__init__([by_reference(each) for each in plain], plain.instance_class)
        self.plain, self.name = plain, f"&{plain.instance_class.__name__}"


def by_reference(kind: Any) -> Any:
    """The type under which compiled code takes an argument from Python."""
    is_large = isinstance(kind, types.BaseNamedTuple) and _arrays_in(kind) > _MOST_ARRAYS_BY_VALUE
    return Referenced(kind) if is_large else kind


def _arrays_in(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_arrays_in, kind))
    return isinstance(kind, types.Array)


@register_model(Referenced)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Referenced) -> None:
        super().__init__(manager, kind, manager.lookup(kind.plain).get_value_type().as_pointer())


@unbox(Referenced)
def _unbox(kind: Referenced, given: Any, c: Any) -> Any:
    place = cgutils.alloca_once(c.builder, c.context.get_value_type(kind.plain))
    _fill(kind.plain, given, c, place)
    return NativeValue(place)


def _fill(kind: Any, given: Any, c: Any, place: Any) -> None:
    """The dispatcher has checked every type, so nothing here can fail."""
    if isinstance(kind, types.BaseTuple):
        for at, member in enumerate(kind):
            field = cgutils.gep_inbounds(c.builder, place, 0, at)
            _fill(member, c.pyapi.tuple_getitem(given, at), c, field)
    elif isinstance(kind, types.Array):
        c.pyapi.numba_array_adaptor(given, c.builder.bitcast(place, cgutils.voidptr_t))
    else:
        c.builder.store(c.unbox(kind, given).value, place)


@lower_getattr_generic(Referenced)
def _attribute(context: Any, builder: Any, kind: Referenced, place: Any, name: str) -> Any:
    return _field(builder, kind, place, kind.fields.index(name))


@lower_builtin("static_getitem", Referenced, types.IntegerLiteral)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _field(builder, signature.args[0], *arguments)


def _field(builder: Any, kind: Referenced, place: Any, at: int) -> Any:
    field = cgutils.gep_inbounds(builder, place, 0, at)
    if isinstance(kind[at], Referenced):
        return field
    # This tag says that no store changes the field, so that loops need not load it again.
    module, zero, one = builder.module, ir.IntType(64)(0), ir.IntType(64)(1)
    constant = module.add_metadata(["field", module.add_metadata(["tuples"]), zero])
    value = builder.load(field)
    value.set_metadata("tbaa", module.add_metadata([constant, constant, zero, one]))
    return value
