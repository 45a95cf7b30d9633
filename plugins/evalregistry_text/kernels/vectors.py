"""SIMD operations on arrays of 32-bit entries, written in LLVM's IR because Numba lacks them.

A loop over a word's letters would end in a mispredicted branch, which costs more than the rest of
tokenizing. So a whole vector is loaded, and the entries past the word are masked. That load can
pass the end of the last text, which is why `BLOCK` spare entries must follow it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evalregistry_text.tokens.traits import BLOCK

ZERO, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)
#: How many code points are hashed or compared at once.
WINDOW = 16

_helpers: Any = cgutils
_ENTRIES, _ENTRY = types.uint32[::1], ir.IntType(32)
_WINDOW, _BLOCK = ir.VectorType(_ENTRY, WINDOW), ir.VectorType(_ENTRY, BLOCK)
_FACTORS = _WINDOW([pow(0x9E3779B1, lane + 1, 1 << 31) for lane in range(WINDOW)])


def _load(context: Any, builder: Any, vector: Any, entries: Any, start: Any) -> Any:
    array = context.make_array(_ENTRIES)(context, builder, entries)
    if context.enable_boundscheck:
        last = builder.add(start, start.type(vector.count - 1))
        _helpers.do_boundscheck(context, builder, last, array.nitems)
    address = builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())
    return builder.load(address, align=4)


def _repeated(builder: Any, vector: Any, number: Any) -> Any:
    first = builder.insert_element(vector(None), builder.trunc(number, _ENTRY), _ENTRY(0))
    return builder.shuffle_vector(first, first, vector(None))


def _window(context: Any, builder: Any, codes: Any, start: Any, length: Any) -> Any:
    lanes = _WINDOW(list(range(WINDOW)))
    inside = builder.icmp_signed("<", lanes, _repeated(builder, _WINDOW, length))
    return builder.select(inside, _load(context, builder, _WINDOW, codes, start), _WINDOW(None))


def _digest(_: Any, codes: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        total = _helpers.get_or_insert_function(
            builder.module,
            ir.FunctionType(_ENTRY, [_WINDOW]),
            f"llvm.vector.reduce.add.v{WINDOW}i32",
        )
        return builder.call(total, [builder.mul(_window(context, builder, *arguments), _FACTORS)])

    return types.uint32(_ENTRIES, types.int64, types.int64), generate


def _differ(_: Any, codes: Any, one: Any, other: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        codes, *starts, length = arguments
        windows = [_window(context, builder, codes, start, length) for start in starts]
        lanes = builder.bitcast(builder.icmp_unsigned("!=", *windows), ir.IntType(WINDOW))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(_ENTRIES, types.int64, types.int64, types.int64), generate


def _having(_: Any, traits: Any, start: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        *place, wanted = arguments
        block = _load(context, builder, _BLOCK, *place)
        found = builder.and_(block, _repeated(builder, _BLOCK, wanted))
        return builder.bitcast(builder.icmp_unsigned("!=", found, _BLOCK(None)), ir.IntType(BLOCK))

    return types.uint64(_ENTRIES, types.int64, types.int64), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, _helpers.false_bit)

    return types.int64(types.uint64), generate


#: ``digest(codes, start, length)``: a hash of up to `WINDOW` code points.
digest: Any = intrinsic(_digest)
#: ``differ(codes, start, other_start, length)``: whether two such runs of code points differ.
differ: Any = intrinsic(_differ)
#: ``having(traits, start, wanted)``: a bit for each entry of a block, set if it has a wanted trait.
having: Any = intrinsic(_having)
#: ``lowest_bit(bits)``: the position of the lowest bit that is set, or 64 if none is.
lowest_bit: Any = intrinsic(_lowest_bit)
