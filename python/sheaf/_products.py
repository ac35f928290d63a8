"""Matrix products."""

from . import _core
from ._hints import Array, Math, Stream


def matmul(
    a: Array, b: Array, out: Array | None = None, math: Math | None = None, *, stream: Stream = None
) -> Array:
    """Return a @ b, with NumPy's rules for vectors and batches.

    The factors are floats or complex numbers. Those of 16 bits are summed in float32, which a
    float32 `out` receives unrounded. Without `out`, the result is a new array of the factors'
    library, on the GPU if one of them is. Arrays on the host multiply on the CPU, or on a GPU if
    you give a stream.

    `math` says how a GPU multiplies float32 and complex64: "plain", "split" on the tensor cores at
    nearly the same accuracy, or "tf32". "emulated" is "split", and also lets float64 and complex128
    run on integer tensor cores at full accuracy. None stands for the setting SHEAF_GEMM_MATH.
    """
    return _core.matmul(a, b, out, math, stream)
