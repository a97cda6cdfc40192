"""Sixteen float32 values in a register, for kernels. Numba's own SIMD keeps its sums in memory.

Each lane is rounded as a lone float32 would be, on any processor, and none affects another.
Numba's cache does not notice an edit here: clear it after one.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
# Its own type counts the first argument, which no call gives.
intrinsic: Callable[[Any], Any] = extending.intrinsic


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@intrinsic
def every(_: Any, value: Any) -> Any:
    """The value in every lane."""
    return _lanes(types.float32), lambda _, code, __, args: _spread(code, args[0], _FLOATS)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """From a place in a contiguous float32 array, counted as if it were flat."""
    assert array.dtype == types.float32 and array.layout == "C"

    def write(context: Any, code: Any, _: Any, args: Any) -> Any:
        return code.load(_address(context, code, array, args[0], args[1], _FLOATS), align=4)

    return _lanes(array, types.intp), write


@intrinsic
def plus_square(_: Any, total: Any, values: Any, centre: Any) -> Any:
    """total + (values - centre)², or just the total where a value is missing."""

    def write(_: Any, code: Any, __: Any, args: Any) -> Any:
        total, values, centre = args
        gaps = code.fsub(values, _spread(code, centre, _FLOATS))
        gaps = code.select(code.fcmp_ordered("==", values, values), gaps, _FLOATS(None))
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        fused = cgutils.get_or_insert_function(code.module, kind, f"llvm.fma.v{LANES}f32")
        return code.call(fused, [gaps, gaps, total])

    return _lanes(_lanes, _lanes, types.float32), write


@intrinsic
def claim(_: Any, labels: Any, start: Any, label: Any, distances: Any, least: Any) -> Any:
    """Write the label wherever its distance is below the least, and return the new least."""
    assert labels.dtype == types.int32 and labels.layout == "C"

    def write(context: Any, code: Any, _: Any, args: Any) -> Any:
        label, distances, least = args[2:]
        at = _address(context, code, labels, args[0], args[1], _INTEGERS)
        closer = code.fcmp_ordered("<", distances, least)
        new = code.select(closer, _spread(code, label, _INTEGERS), code.load(at, align=4))
        code.store(new, at, align=4)
        return code.select(closer, distances, least)

    return _lanes(labels, types.intp, types.int32, _lanes, _lanes), write


def _spread(code: Any, value: Any, vector: Any) -> Any:
    first = code.insert_element(vector(None), value, ir.IntType(32)(0))
    return code.shuffle_vector(first, first, _INTEGERS(None))


def _address(context: Any, code: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, code, array).data
    return code.bitcast(code.gep(data, [start]), vector.as_pointer())
