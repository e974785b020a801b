"""Eight float32 values that numba treats as one number.

They are LLVM's portable vectors: one AVX register on x86-64, two NEON registers on a Pi. numba
cannot find this parallelism by itself in a loop that carries state from sample to sample.
Arithmetic is strict IEEE, never fused or reordered, so every processor gives the same bits.

`+ - * /` and `>` work lane by lane, and a plain number stands for eight copies of itself.
Comparing gives a mask, for `^`, `where` and `any_lane`. Apart from `empty`, the functions here
exist only inside kernels: each is a name for the instructions given to it at the end of the file.
"""

# mypy: allow-untyped-calls

import math
import operator
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from pumpwatch.window import Samples

LANES = 8

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, name: str, element: ir.Type) -> None:
        super().__init__(name)
        self.element = element


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(vector.element, LANES))


_lanes, _mask = _Vector("lanes", ir.FloatType()), _Vector("mask", ir.IntType(1))


def _define(function: Any, result: Any, takes: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    """Compile `function(*takes)` to `emit(builder, *values)`.

    A number given for lanes is spread over them, and an array arrives as a pointer to its rows.
    """

    def fits(given: Any, taken: Any) -> bool:
        if taken is _lanes:
            return given is _lanes or isinstance(given, types.Number)
        if taken is types.Array:
            return isinstance(given, taken) and (given.dtype, given.layout) == (types.float32, "C")
        return given is _mask if taken is _mask else isinstance(given, taken)

    def typer(*given: Any) -> Any:
        ordinary = function.__module__ != __name__ and not {_lanes, _mask} & set(given)
        return result if not ordinary and all(map(fits, given, takes)) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def convert(value: Any, given: Any, taken: Any) -> Any:
            if taken is types.Array:
                data = context.make_array(given)(context, builder, value).data
                return builder.bitcast(data, _FLOATS.as_pointer())
            if taken is _lanes and given is not _lanes:
                number = context.cast(builder, value, given, types.float32)
                first = builder.insert_element(_FLOATS(None), number, _INDEX(0))
                return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))
            return value

        return emit(builder, *map(convert, values, signature.args, takes))

    # numba matches arguments by the typer's parameter list, so it cannot be variadic.
    typers: Any = (lambda a: typer(a), lambda a, b: typer(a, b), lambda a, b, c: typer(a, b, c))
    type_callable(function)(lambda _: typers[len(takes) - 1])
    if function.__module__ == __name__:
        lower_builtin(function, types.VarArg(types.Any))(lower)
    else:
        for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
            lower_builtin(function, *pair)(lower)


def empty(*shape: int) -> Samples:
    """As `numpy.empty`, but aligned so that no row of lanes straddles two cache lines."""
    memory = np.empty(math.prod(shape) + 16, np.float32)
    return np.ndarray(shape, np.float32, memory, -addressof(c_char.from_buffer(memory.data)) % 64)


def spread(number: Any) -> Any:
    """`number` in every lane."""


def load(array: Any, row: Any) -> Any:
    """A row of a C-ordered float32 array, seen as [rows, LANES]. Bounds are not checked."""


def store(array: Any, row: Any, lanes: Any) -> None:
    """The reverse of `load`."""


def gather(array: Any, places: Any, offset: Any) -> Any:
    """The values of a flattened array at a tuple of `LANES` places, each plus `offset`."""


def where(mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`."""


def any_lane(mask: Any) -> Any:
    """Whether the mask is true anywhere."""


def _load(builder: Any, rows: Any, row: Any) -> Any:
    return builder.load(builder.gep(rows, [row]), align=4)


def _store(builder: Any, rows: Any, row: Any, lanes: Any) -> Any:
    builder.store(lanes, builder.gep(rows, [row]), align=4)
    return cgutils.voidptr_t(None)


def _gather(builder: Any, rows: Any, places: Any, offset: Any) -> Any:
    values, lanes = builder.bitcast(rows, _FLOATS.element.as_pointer()), _FLOATS(None)
    for lane in range(LANES):
        place = builder.add(builder.extract_value(places, lane), offset)
        value = builder.load(builder.gep(values, [place]))
        lanes = builder.insert_element(lanes, value, _INDEX(lane))
    return lanes


def _any_lane(builder: Any, mask: Any) -> Any:
    return cgutils.is_true(builder, builder.bitcast(mask, ir.IntType(LANES)))


_define(spread, _lanes, (_lanes,), lambda _, lanes: lanes)
_define(load, _lanes, (types.Array, types.Integer), _load)
_define(store, types.none, (types.Array, types.Integer, _lanes), _store)
_define(gather, _lanes, (types.Array, types.UniTuple, types.Integer), _gather)
_define(where, _lanes, (_mask, _lanes, _lanes), ir.IRBuilder.select)
_define(any_lane, types.boolean, (_mask,), _any_lane)
_define(operator.add, _lanes, (_lanes, _lanes), ir.IRBuilder.fadd)
_define(operator.sub, _lanes, (_lanes, _lanes), ir.IRBuilder.fsub)
_define(operator.mul, _lanes, (_lanes, _lanes), ir.IRBuilder.fmul)
_define(operator.truediv, _lanes, (_lanes, _lanes), ir.IRBuilder.fdiv)
_define(operator.gt, _mask, (_lanes, _lanes), lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.xor, _mask, (_mask, _mask), ir.IRBuilder.xor)
