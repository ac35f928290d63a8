"""Times the package beside its peers on a GPU, after checking each result.

python benchmark.py calls halo copyto
mpiexec -n 4 python benchmark.py transpose
"""

import argparse
import ctypes
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import sheaf

cupy: Any = importlib.import_module("cupy")
Work = Callable[[], object]


def microseconds(work: Work, calls: int, repeats: int = 21, wait: bool = True) -> float:
    """The median time of one call in a series. Without `wait`, it is only the host's."""
    times = []
    for _ in range(repeats + 1):
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if wait:
            cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) / calls * 1e6


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def require_equal(got: Any, wanted: Any) -> None:
    if not cupy.array_equal(got, wanted):
        raise SystemExit("sheaf gave a wrong result")


def c_calls(pointers: list[int], stream: int | None) -> dict[str, tuple[Work, Work]]:
    """The C calls on 8 x 8 doubles. Each comes with ctypes's own cost: the same arguments, for a
    function that ignores them."""
    library = ctypes.CDLL(sheaf._core.__file__)
    address, number = ctypes.c_void_p, ctypes.c_int64
    queue, rows, double, eight = address(), address(), address(15), number(8)
    if stream is None:
        status = library.sheaf_queue_create(-1, ctypes.byref(queue))
    else:
        status = library.sheaf_queue_from_cuda_stream(address(stream), ctypes.byref(queue))
    status |= library.sheaf_type_vector(eight, number(4), eight, double, ctypes.byref(rows))
    a, b, c = map(address, pointers)
    plain, one, zero = ctypes.c_char(b"N"), ctypes.c_double(1), ctypes.c_double(0)
    copy = (a, number(1), rows, c, number(1), rows, ctypes.c_int(0), queue)
    gemm = (plain, plain, eight, eight, eight, one, a, eight, b, eight, zero, c, eight, queue)
    if status or library.sheaf_copy(*copy) or library.sheaf_dgemm(*gemm):
        raise SystemExit("a C call failed")
    idle = library.sheaf_last_error
    return {
        "copyto": (partial(library.sheaf_copy, *copy), partial(idle, *copy)),
        "matmul": (partial(library.sheaf_dgemm, *gemm), partial(idle, *gemm)),
    }


def time_calls(
    name: str, arrays: list[Any], pointers: list[int], stream: int | None, export: Any
) -> None:
    a, b, c = arrays
    ours = {
        "copyto": partial(sheaf.copyto, c[:, :4], a[:, :4]),
        "matmul": partial(sheaf.matmul, a, b, c),
    }
    for call, (in_c, through_ctypes) in c_calls(pointers, stream).items():
        # They take turns, since the time of a launch drifts by more than the difference.
        works = ours[call], in_c, through_ctypes, partial(export, a)
        turns = np.array([[microseconds(work, 30, 1, False) for work in works] for _ in range(200)])
        sums = [[1, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, len(ours[call].args)]]
        parts = np.array(sums) @ turns.T
        whole, bare, exports = np.median(parts, axis=1)
        extra = np.median(parts[0] - parts[1] - parts[2])
        print(
            f"{call} {name}: {whole:.2f} us, C {bare:.2f}, exports {exports:.2f}, "
            f"more {extra:.2f} (at most 3: {verdict(extra <= 3)})"
        )


def calls() -> None:
    torch: Any = importlib.import_module("torch")
    arrays: list[Any] = [np.ones((8, 8)) for _ in range(3)]
    time_calls("NumPy", arrays, [each.ctypes.data for each in arrays], None, memoryview)
    for name, stream in (("default", cupy.cuda.Stream.null), ("own", cupy.cuda.Stream())):
        with stream:
            arrays = [cupy.ones((8, 8)) for _ in range(3)]
            pointers = [each.data.ptr for each in arrays]
            export = partial(cupy.ndarray.__dlpack__, stream=-1)
            time_calls(f"CuPy, {name} stream", arrays, pointers, stream.ptr, export)
    for name, stream in (("default", torch.cuda.default_stream()), ("own", torch.cuda.Stream())):
        with torch.cuda.stream(stream):
            arrays = [torch.ones((8, 8), dtype=torch.float64, device="cuda") for _ in range(3)]
            pointers = [torch.Tensor.data_ptr(each) for each in arrays]
            export = torch.utils.dlpack.to_dlpack
            time_calls(f"PyTorch, {name} stream", arrays, pointers, stream.cuda_stream, export)


def halo() -> None:
    from mpi4py import MPI

    def by_slices(u: Any) -> None:
        u[0], u[-1] = u[-2], u[1]
        u[:, 0], u[:, -1] = u[:, -2], u[:, 1]
        u[:, :, 0], u[:, :, -1] = u[:, :, -2], u[:, :, 1]

    u = cupy.random.random((130, 130, 130))
    v = u.copy()
    with sheaf.Halo(MPI.COMM_SELF.Create_cart([1] * 3, [True] * 3), u, corners=True) as own:
        ours, theirs = microseconds(own.exchange, 100), microseconds(partial(by_slices, v), 100)
    require_equal(u, v)
    ratio = theirs / ours
    print(f"halo: {ours:.1f} us, CuPy {theirs:.1f}, {ratio:.2f}x (7: {verdict(ratio >= 7)})")


def views() -> Iterator[tuple[str, tuple[int, ...], Callable[[Any], Any]]]:
    def permuted(*order: int) -> Callable[[Any], Any]:
        return lambda a: (a.permute if hasattr(a, "permute") else a.transpose)(*order)

    cube = (384, 384, 384)
    yield "transpose", (8192, 8192), permuted(1, 0)
    yield "transpose, odd", (5001, 7003), permuted(1, 0)
    for order in ((0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)):
        yield f"cube as {order}", cube, permuted(*order)
    yield "NCHW to NHWC", (64, 64, 112, 112), permuted(0, 2, 3, 1)
    yield "RGB to planes", (16, 1080, 1080, 3), permuted(0, 3, 1, 2)
    yield "heads to the front", (32, 1024, 16, 64), permuted(0, 2, 1, 3)
    yield "interior", cube, lambda a: a[1:-1, 1:-1, 1:-1]
    yield "every other row", cube, lambda a: a[:, ::2]
    yield "every other element", cube, lambda a: a[:, :, ::2]
    yield "3 of 8 components", (1 << 23, 8), lambda a: a[:, :3]
    yield "interior, transposed", cube, lambda a: permuted(2, 1, 0)(a[2:-2, 2:-2, 2:-2])


def copyto() -> None:
    torch: Any = importlib.import_module("torch")
    ratios: dict[str, list[float]] = {"CuPy": [], "PyTorch": []}
    for dtype in ("float16", "float32", "float64"):
        for name, shape, view_of in views():
            base = cupy.random.random(shape, "float32").astype(dtype)
            src, tensor = view_of(base), view_of(torch.from_dlpack(base))
            dst = cupy.zeros(src.shape, dtype)
            target = torch.from_dlpack(dst)
            sheaf.copyto(dst, src)
            require_equal(dst, src)
            line = f"{name}, {dtype}:"
            for peer, own, theirs in (
                ("CuPy", partial(sheaf.copyto, dst, src), partial(cupy.copyto, dst, src)),
                ("PyTorch", partial(sheaf.copyto, target, tensor), partial(target.copy_, tensor)),
            ):
                ours = microseconds(own, 3, 5)
                ratios[peer].append(microseconds(theirs, 3, 5) / ours)
                line += f" {ours:.0f} us, {ratios[peer][-1]:.2f}x {peer};"
            print(line)
    for peer, of_peer in ratios.items():
        mean, least = statistics.geometric_mean(of_peer), min(of_peer)
        print(
            f"copyto beside {peer}: mean {mean:.2f}x (1.5: {verdict(mean >= 1.5)}), "
            f"least {least:.2f}x (0.9: {verdict(least >= 0.9)})"
        )


def transpose() -> None:
    """From pencils along z to pencils along y, on a grid of ranks."""
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    sheaf.bind_device(world)
    grid = world.Create_cart(MPI.Compute_dims(world.size, 2))
    (rows, parts), (row, part), n = grid.dims, grid.coords, 256
    along = grid.Sub([False, True])
    planes, width = n // rows, n // parts
    src = cupy.random.random((planes, width, 2 * n)).view("complex128")
    dst, wanted = (cupy.zeros((planes, n, width), "complex128") for _ in range(2))
    packed = cupy.empty((parts, planes, width, width), "complex128")
    pinned = importlib.import_module("cupyx").empty_pinned
    outgoing, incoming = (pinned(packed.shape, packed.dtype) for _ in range(2))

    def staged() -> None:
        packed[...] = src.reshape(planes, width, parts, width).transpose(2, 0, 1, 3)
        packed.get(out=outgoing)
        along.Alltoall(outgoing, incoming)
        packed.set(incoming)
        wanted.reshape(planes, parts, width, width)[...] = packed.transpose(1, 0, 2, 3)

    dst_start, src_start = (row * planes, 0, part * width), (row * planes, part * width, 0)
    with sheaf.Redistribution(world, dst, dst_start, src, src_start) as own:
        ours, theirs = (
            world.allreduce(microseconds(work, 5, 7), op=MPI.MAX) for work in (own.exchange, staged)
        )
    require_equal(dst, wanted)
    if world.rank == 0:
        ratio = theirs / ours
        print(f"transpose: {ours:.0f} us, mpi4py {theirs:.0f}, {ratio:.1f}x", end=" ")
        print(f"(10: {verdict(ratio >= 10)})")


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (calls, halo, copyto, transpose)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=list(suites))
    for chosen in parser.parse_args().suites:
        suites[chosen]()
