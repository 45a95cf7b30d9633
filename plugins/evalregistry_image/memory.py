"""Memory by its address, which Numba has no words for. Importing this module imports Numba."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(*arguments, context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), generate


def _prefetch(_: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), arguments[0].type
        form = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], form)
        to_read, nearest_cache, as_data = word(0), word(3), word(1)
        builder.call(hint, [*arguments, to_read, nearest_cache, as_data])

    return types.void(types.voidptr), generate


#: ``pointer(address)``: what ``numba.carray`` and `prefetch` take.
pointer: Any = intrinsic(_pointer)
#: ``prefetch(pointer)``: start loading it into the cache. One outside any array does no harm.
prefetch: Any = intrinsic(_prefetch)
