"""The processor's prefetch instruction, which Numba lacks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), context.get_value_type(types.voidptr)
        form = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], form)
        to_read, nearest_cache, as_data = word(0), word(3), word(1)
        builder.call(hint, [builder.inttoptr(*arguments, pointer), to_read, nearest_cache, as_data])

    return types.void(types.intp), generate


#: ``prefetch(address)`` asks the processor to load that memory into its cache. It is only a hint:
#: nothing is read, so an address past the end of an array does no harm.
prefetch: Any = intrinsic(_prefetch)
