"""Numba kernels. They load Numba, so import them inside the function that needs them.

Texts lie end to end in one array, and text ``t`` is ``offsets[t]:offsets[t + 1]``. The predictions
come first, and ``owners`` gives the prediction that each reference after them belongs to.

Callers allocate the arrays, since allocating in a kernel doubles the time that it takes to compile.
``at(i)`` makes an index unsigned, so that Numba does not check whether it is negative.
"""
