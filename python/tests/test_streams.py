"""Order and lifetime on a GPU. A stalled stream makes a wrong order certain to show."""

import gc
import signal
import weakref

import numpy as np
import pytest

import sheaf
from support import Kind


@pytest.fixture
def arrays(gpu):
    """Zeros and ones. Every kernel is loaded, since that waits for the device."""
    dst, src = gpu.put(np.zeros(1000)), gpu.put(np.zeros(1000))
    gpu.stall(0)
    src += 1
    sheaf.copyto(dst, gpu.put(np.zeros(1000)))
    gpu.get(dst)
    return dst, src


def idle(gpu, stream):
    return stream.query() if gpu.is_torch else stream.done


def test_work_goes_on_the_current_stream_and_does_not_wait(gpu, arrays):
    (dst, src), stream = arrays, gpu.stream()
    with gpu.using(stream):
        gpu.stall(100)
        src += 1
        sheaf.copyto(dst, src)
        assert not idle(gpu, stream)
        assert (gpu.get(dst) == 2).all()


@pytest.mark.parametrize("bare", [False, True])
def test_a_given_stream_follows_the_current_one(gpu, arrays, bare):
    (dst, src), stream = arrays, gpu.stream()
    gpu.stall(100)
    src += 1
    handle = stream.cuda_stream if gpu.is_torch else stream.ptr
    sheaf.copyto(dst, src, stream=handle if bare else stream)
    assert not idle(gpu, stream)
    stream.synchronize()
    assert (gpu.get(dst) == 2).all()


def test_the_streams_of_two_libraries_follow_each_other(gpu, arrays):
    other = Kind("cupy" if gpu.is_torch else "torch-gpu")
    dst, src = other.put(np.zeros(1000)), arrays[1]
    other.stall(0)
    with other.using(other.stream()), gpu.using(gpu.stream()):
        gpu.stall(50)
        src += 1
        sheaf.copyto(dst, src)
        assert (other.get(dst) == 2).all()
        other.stall(50)
        sheaf.copyto(dst, src, "sum")
        src += 1
        assert (other.get(dst) == 4).all()


@pytest.mark.parametrize("given", [False, True])
def test_an_array_lives_until_its_work_is_complete(gpu, arrays, given):
    dst, stream = arrays[0], gpu.stream()
    src = gpu.put(np.ones(1000))
    alive = weakref.ref(src)
    with gpu.using(stream):
        gpu.stall(500)
        if not given:
            sheaf.copyto(dst, src)
    if given:
        sheaf.copyto(dst, src, stream=stream)
    del src
    gc.collect()
    assert alive() is not None or idle(gpu, stream)
    gpu.put(np.full(1000, 7.0))
    stream.synchronize()
    assert (gpu.get(dst) == 1).all()
    gc.collect()
    assert alive() is None


def test_a_pinned_target_is_complete_on_return(gpu, arrays):
    pinned = pytest.importorskip("cupyx").zeros_pinned(1000)
    gpu.stall(50)
    sheaf.copyto(pinned, arrays[1])
    assert (pinned == 1).all()


def test_a_wait_for_the_gpu_answers_ctrl_c(gpu, arrays):
    stream, dst = gpu.stream(), np.zeros(1000)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with gpu.using(stream):
        gpu.stall(600)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            sheaf.copyto(dst, arrays[1])
        assert not idle(gpu, stream)
    signal.signal(signal.SIGALRM, before)
    stream.synchronize()


def test_a_stream_makes_the_gpu_multiply_host_arrays(gpu):
    a, stream = np.arange(6.0).reshape(2, 3), gpu.stream()
    product = sheaf.matmul(a, a.T, stream=stream)
    stream.synchronize()
    assert product.tolist() == [[5, 14], [14, 50]]


def test_calls_may_be_captured_in_a_graph(gpu, arrays):
    dst, src = arrays
    plan = sheaf.Plan([(dst[::2], src[1::2], "sum"), (dst[1::2], src[::2], "sum")])
    square = gpu.put(np.zeros((2, 2)))

    def step():
        for _ in range(20):
            sheaf.copyto(dst, src, "sum")
        gc.collect()
        plan.run()
        sheaf.matmul(dst.reshape(2, 500), src.reshape(500, 2), out=square)

    if gpu.is_torch:
        graph = gpu.module.cuda.CUDAGraph()
        with gpu.module.cuda.graph(graph):
            step()
        replay = graph.replay
    else:
        with gpu.stream() as stream:
            stream.begin_capture()
            step()
            replay = stream.end_capture().launch
    replay()
    replay()
    assert (gpu.get(dst) == 42).all()
    assert (gpu.get(square) == 500 * 42).all()


def test_arrays_of_jax_are_read_and_never_written(gpu, arrays, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    immutable = pytest.importorskip("jax.numpy").arange(1000, dtype="float32")
    sheaf.copyto(arrays[0], immutable)
    assert (gpu.get(arrays[0]) == np.arange(1000)).all()
    with pytest.raises(ValueError, match="read-only"):
        sheaf.copyto(immutable, arrays[0])
