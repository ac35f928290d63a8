"""Run these under mpiexec too. All ranks draw the same cases."""

import gc
import itertools
import pickle
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import sheaf
from support import layouts, noise, room, shapes, view

# A rank that shrinks a failure would leave the others behind.
together = settings(phases=[Phase.generate], max_examples=max(1, settings().max_examples // 5))


def ring(comm):
    return (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size


def share(count, parts, index):
    return count * index // parts, count * (index + 1) // parts


@together
@given(st.data(), shapes(), st.booleans())
def test_any_view_travels(kind, comm, data, shape, as_exchange):
    ahead, behind = ring(comm)
    of, to = data.draw(layouts(shape, kind)), data.draw(layouts(shape, kind, written=True))
    wanted = noise(room(shape), "int32", 99)
    flat = kind.put(wanted)
    src = kind.view(kind.put(noise(room(shape), "int32", comm.rank)), of)
    arriving = view(noise(room(shape), "int32", behind), of)
    if as_exchange:
        receive = sheaf.Message(kind.view(flat, to), behind, tag=3, op="sum")
        with sheaf.Exchange(comm, [(src, ahead, 3)], [receive]) as exchange:
            del src, receive
            exchange.exchange()
            exchange.start()
            comm.Barrier()
            while not exchange.test():
                pass
        view(wanted, to)[...] += 2 * arriving
    else:
        request = sheaf.isend(comm, src, ahead, tag=3)
        del src
        assert sheaf.recv(comm, kind.view(flat, to), behind) == (behind, 3, arriving.nbytes)
        request.wait()
        view(wanted, to)[...] = arriving
    assert_array_equal(kind.get(flat), wanted)


def test_the_peer_may_use_mpi4py(kind, comm, mpi):
    ahead, behind = ring(comm)
    numbers, plain = np.arange(6.0).reshape(2, 3), np.zeros(6)
    request = comm.Irecv([plain, mpi.BYTE], behind, 1)
    sheaf.send(comm, kind.put(numbers).T, ahead, 1)
    request.Wait()
    dst = kind.put(np.zeros((2, 3)))
    request = sheaf.irecv(comm, dst.T, tag=2)
    comm.Send([plain, mpi.BYTE], ahead, 2)
    assert request.wait().peer == behind
    assert request.test()
    assert_array_equal(kind.get(dst), numbers)


def test_a_longer_message_is_refused(mpi):
    dst = np.zeros(2)
    request = sheaf.irecv(mpi.COMM_SELF, dst)
    sheaf.send(mpi.COMM_SELF, np.ones(3), 0)
    with pytest.raises(ValueError, match="16"):
        request.wait()
    assert not dst.any()


def test_datatypes_give_mpis_bytes(kind, mpi):
    datatype = mpi.DOUBLE.Create_indexed([2, 1], [3, 0]).Create_resized(0, 48).Commit()
    numbers, wanted = np.arange(12.0), bytearray(48)
    datatype.Pack(numbers, wanted, 0, mpi.COMM_SELF)
    assert kind.get(sheaf.pack([kind.put(numbers), datatype])).tobytes() == wanted
    own = pickle.loads(pickle.dumps(sheaf.Type(datatype)))
    datatype.Free()
    assert (own.size, own.lb, own.extent) == (24, 0, 48)
    dst = kind.put(np.zeros(7))
    sheaf.unpack(wanted, [dst, 1, own], "sum")
    assert kind.get(dst).tolist() == [0, 0, 0, 3, 4, 0, 0]
    with pytest.raises(ValueError, match="needs a count"):
        sheaf.pack([dst, own])
    with pytest.raises(ValueError, match="56 bytes, but its datatype reaches from 0 to 88"):
        sheaf.pack([dst, 2, own])


@together
@given(st.data(), st.integers(1, 3), st.integers(0, 2), st.booleans())
def test_a_halo_is_a_window_of_the_global_array(kind, comm, mpi, data, ndim, ghosts, corners):
    dims = data.draw(st.permutations(mpi.Compute_dims(comm.size, ndim)))
    periods = data.draw(st.lists(st.booleans(), min_size=ndim, max_size=ndim))
    sizes = [data.draw(st.integers(parts, parts + 4)) for parts in dims]
    components = data.draw(shapes(1, 1, 3))
    whole = 1 + noise((*sizes, *components), "float64", 1)
    for axis, periodic in enumerate(periods):
        widths = [(ghosts * (axis == other),) * 2 for other in range(whole.ndim)]
        whole = np.pad(whole, widths, "wrap" if periodic else "constant")

    cart = comm.Create_cart(dims, periods)
    bounds = list(map(share, sizes, dims, cart.coords))
    wanted = whole[tuple(slice(a, b + 2 * ghosts) for a, b in bounds)].copy()
    places = np.indices(wanted.shape)
    outside = sum(
        (places[axis] < ghosts) | (places[axis] >= wanted.shape[axis] - ghosts)
        for axis in range(ndim)
    )
    u = kind.put(wanted * (outside == 0))
    v = kind.put((wanted * (outside == 0)).astype(np.float32).T)
    v = v.permute(*reversed(range(v.ndim))) if kind.is_torch else v.T
    with sheaf.Halo(cart, [u, v], ghosts=ghosts, corners=corners) as halo:
        halo.exchange()
    cart.Free()
    assert_array_equal(kind.get(u), wanted * (corners | (outside <= 1)))
    assert_array_equal(kind.get(v), kind.get(u))


def test_a_halo_takes_its_options(kind, mpi):
    cart = mpi.COMM_SELF.Create_cart([1], [True])

    def after(numbers, **options):
        field = kind.put(np.array(numbers))
        with sheaf.Halo(cart, field, **options) as halo:
            halo.start()
            halo.finish()
        return kind.get(field).tolist()

    assert after([0, 0, 1, 2, 3, 0], ghosts=[(2, 1)]) == [2, 3, 1, 2, 3, 1]
    assert after([10, 1, 2, 20], reverse=True) == [10, 21, 12, 20]
    assert after([[0, 1, 2, 0]], axes=[None, 0]) == [[2, 1, 2, 1]]
    assert after([1, 2, 0], ghosts=0, staggered=[0]) == [1, 2, 1]
    assert after([0, 2049.0, 0], wire="float16") == [2048, 2049, 2048]
    cart.Free()


@together
@given(st.data(), shapes(3, 1, 9).filter(len))
def test_redistribution_moves_between_any_two_grids(kind, comm, mpi, data, shape):
    whole = noise(shape, "complex64", 1)

    def block():
        axes = data.draw(st.integers(1, len(shape)))
        dims = mpi.Compute_dims(comm.size, axes) + [1] * (len(shape) - axes)
        dims = data.draw(st.permutations(dims))
        bounds = list(map(share, shape, dims, np.unravel_index(comm.rank, dims)))
        return whole[tuple(itertools.starmap(slice, bounds))], [start for start, _ in bounds]

    (src, src_start), (wanted, dst_start) = block(), block()
    dst = kind.put(np.zeros_like(wanted))
    with sheaf.Redistribution(comm, dst, dst_start, kind.put(src), src_start) as transpose:
        transpose.exchange()
    assert_array_equal(kind.get(dst), wanted)


def test_redistribution_needs_one_source_for_each_element(comm):
    two = np.zeros(2)
    with pytest.raises(ValueError, match=r"1 elements .* no rank's src"):
        sheaf.Redistribution(comm, two, [-1], two, [2 * comm.rank])
    with pytest.raises(TypeError, match="float32"):
        sheaf.Redistribution(comm, two, [0], two.astype("f4"), [2 * comm.rank])
    if comm.size > 1:
        with pytest.raises(ValueError, match="rank 0 overlaps that of rank 1"):
            sheaf.Redistribution(comm, two, [0], two, [comm.rank])


@together
@given(st.data(), st.integers(1, 5), shapes(2, 1, 3), st.booleans(), st.integers(0, 99))
def test_a_pattern_broadcasts_and_reduces(kind, comm, data, owned, entry, by_ids, seed):
    count = data.draw(st.integers(0, 7))
    layout = data.draw(layouts((count, *entry), kind, written=True))
    dtype = data.draw(st.sampled_from(["float32", "float64"]))
    ids = np.random.default_rng(seed).integers(0, owned * comm.size, (comm.size, count))
    mine, places = slice(owned * comm.rank, owned * (comm.rank + 1)), np.arange(count)[::-1]
    if by_ids:
        pattern = sheaf.Pattern.from_ids(
            comm, range(mine.start, mine.stop), kind.put(ids[comm.rank]), leaves=places
        )
    else:
        pattern = sheaf.Pattern(comm, owned, *np.divmod(ids[comm.rank], owned), places)
    whole = noise((owned * comm.size, *entry), "float64", seed)
    roots = kind.put(whole[mine])
    leaves = kind.view(kind.put(np.zeros(room(layout[1]), dtype)), layout)
    with pattern:
        pattern.broadcast(roots, leaves)
        got = kind.get(leaves)
        pattern.ireduce(leaves, roots).wait()
    assert_array_equal(got[places], whole[ids[comm.rank]])
    np.add.at(whole, ids.ravel(), whole[ids.ravel()])
    assert_array_equal(kind.get(roots), whole[mine])


def test_a_pattern_checks_its_arrays(mpi):
    with sheaf.Pattern(mpi.COMM_SELF, 3, [0, 0], [2, 2], [4, 3]) as pattern:
        with pytest.raises(ValueError, match=r"leaves .* needs 5 entries"):
            pattern.broadcast(np.zeros(3), np.zeros(4))
        with pytest.raises(ValueError, match="only their first axes"):
            pattern.broadcast(np.zeros((3, 2)), np.zeros(5))
        both = np.arange(5)
        pattern.reduce(both, both)
        pattern.ibroadcast(both, both).wait()
        assert both.tolist() == [0, 1, 9, 9, 9]
    with pytest.raises(ValueError, match="closed"):
        pattern.reduce(both, both)


def test_one_ranks_mistake_fails_on_all(comm):
    last = comm.rank == comm.size - 1
    cart = comm.Create_cart([comm.size], [True])
    field = np.zeros(4)
    with pytest.raises(ValueError, match="a field is read-only"):
        sheaf.Halo(cart, np.broadcast_to(field, 4) if last else field)
    with pytest.raises(TypeError, match="a send's array is a str"):
        sheaf.Exchange(comm, [("text", 0)] if last else [], [])
    with pytest.raises(ValueError, match="tag 7"):
        sheaf.Exchange(comm, [(field, 0, 7)] if last else [], [])
    with pytest.raises(ValueError, match="owners has -1"):
        sheaf.Pattern(comm, 1, [-last], [0])
    with pytest.raises(TypeError, match="Cartcomm"):
        sheaf.Halo(comm, field)
    cart.Free()


def test_an_exchange_says_when_it_is_misused(mpi):
    with sheaf.Exchange(mpi.COMM_SELF, [(np.ones(1), 0)], [(np.zeros(1), 0)]) as exchange:
        exchange.start()
        for call in (exchange.start, exchange.exchange, exchange.close):
            with pytest.raises(ValueError, match="finished first"):
                call()
        exchange.finish()
    exchange.close()
    with pytest.raises(ValueError, match="closed"):
        exchange.exchange()


def test_neither_collection_nor_an_exception_is_collective(comm):
    forgotten, failing = sheaf.Exchange(comm, [], []), sheaf.Pattern(comm, 0, [], [])
    for rank in range(comm.size):
        if rank == comm.rank:
            with pytest.warns(ResourceWarning, match="Exchange was not closed"):
                forgotten = None
            with pytest.raises(ZeroDivisionError), failing:
                print(1 / 0)
            failing = None
            gc.collect()
        comm.Barrier()
    assert forgotten is None


@contextmanager
def ctrl_c():
    """Another thread sends it, which it can do only if the wait releases the GIL."""

    def press():
        time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=press)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        yield
    thread.join()
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_ends_a_receive_and_loses_nothing(kind, mpi):
    dst = kind.put(np.zeros(2))
    with ctrl_c():
        sheaf.recv(mpi.COMM_SELF, dst)
    request = sheaf.irecv(mpi.COMM_SELF, dst)
    with ctrl_c():
        request.wait()
    sheaf.send(mpi.COMM_SELF, np.ones(2), 0)
    assert request.wait().bytes == 16
    assert kind.get(dst).tolist() == [1, 1]


def test_ctrl_c_ends_an_exchange_and_a_creation(kind, comm):
    if comm.size == 1:
        pytest.skip("it needs two ranks")
    (ahead, behind), own = ring(comm), comm.Dup()
    dst = kind.put(np.zeros(2))
    with sheaf.Exchange(own, [(kind.put(np.ones(2)), ahead)], [(dst, behind)]) as exchange:
        if comm.rank == 0:
            with ctrl_c():
                exchange.exchange()
        comm.Barrier()
        exchange.finish() if comm.rank == 0 else exchange.exchange()
    assert kind.get(dst).tolist() == [1, 1]
    if comm.rank == 0:
        with ctrl_c():
            sheaf.Exchange(own, [], [])
    comm.Barrier()


def test_a_rank_is_bound_to_a_gpu_that_its_library_sees(gpu, comm):
    device = sheaf.bind_device(comm)
    array = gpu.put(np.zeros(1))
    assert device == (array.device.index if gpu.is_torch else array.device.id)
