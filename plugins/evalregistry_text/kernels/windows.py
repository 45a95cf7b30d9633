"""Hashes and compares up to 16 code points as one vector.

A loop over a word's letters would end in a mispredicted branch, which costs more than all the rest.
A window is read whole and then masked, so `WINDOW` spare code points must follow the text.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evalregistry_text.characters import WINDOW

_helpers: Any = cgutils
_CODE = ir.IntType(32)
_VECTOR = ir.VectorType(_CODE, WINDOW)
_FACTORS = _VECTOR([pow(0x9E3779B1, lane + 1, 1 << 31) for lane in range(WINDOW)])


def _load(context: Any, builder: Any, codes: Any, start: Any, length: Any) -> Any:
    array = context.make_array(types.uint32[::1])(context, builder, codes)
    if context.enable_boundscheck:
        last = builder.add(start, start.type(WINDOW - 1))
        _helpers.do_boundscheck(context, builder, last, array.nitems)
    address = builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())
    lengths = builder.insert_element(_VECTOR(None), builder.trunc(length, _CODE), _CODE(0))
    lengths = builder.shuffle_vector(lengths, lengths, _VECTOR(None))
    inside = builder.icmp_signed("<", _VECTOR(list(range(WINDOW))), lengths)
    return builder.select(inside, builder.load(address, align=4), _VECTOR(None))


def _digest(_: Any, codes: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        total = _helpers.get_or_insert_function(
            builder.module,
            ir.FunctionType(_CODE, [_VECTOR]),
            f"llvm.vector.reduce.add.v{WINDOW}i32",
        )
        return builder.call(total, [builder.mul(_load(context, builder, *arguments), _FACTORS)])

    return types.uint32(types.uint32[::1], types.int64, types.int64), generate


def _differ(_: Any, codes: Any, one: Any, other: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        codes, *starts, length = arguments
        windows = [_load(context, builder, codes, start, length) for start in starts]
        lanes = builder.bitcast(builder.icmp_unsigned("!=", *windows), ir.IntType(WINDOW))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(types.uint32[::1], types.int64, types.int64, types.int64), generate


#: ``digest(codes, start, length)``
digest: Any = intrinsic(_digest)
#: ``differ(codes, start, other_start, length)``
differ: Any = intrinsic(_differ)
