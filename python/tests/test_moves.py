import array
import ctypes
import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import sheaf
from support import COMPLEX, FLOATS, INTEGERS, Kind, layouts, noise, room, shapes, view

UFUNCS = {
    "replace": lambda _, src: src,
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "bxor": np.bitwise_xor,
    "land": np.logical_and,
}


def ops_for(dtype):
    count = 7 if dtype in INTEGERS else 5 if dtype in FLOATS else 3
    return st.sampled_from(list(UFUNCS)[:count])


def apply(dst, src, op):
    dst[...] = UFUNCS[op](dst, src.astype(dst.dtype))


@given(st.data(), shapes(), st.sampled_from(INTEGERS + FLOATS + COMPLEX), st.booleans())
def test_copyto_gives_numpys_result(kind, data, shape, dtype, overlapping):
    op = data.draw(ops_for(dtype))
    to, of = data.draw(layouts(shape, kind, written=True)), data.draw(layouts(shape, kind))
    family = next((each for each in (FLOATS, COMPLEX) if dtype in each), [dtype])
    wanted = noise(room(shape), dtype, 1)
    source = wanted if overlapping else noise(room(shape), data.draw(st.sampled_from(family)), 2)
    dst = kind.put(wanted)
    src = dst if overlapping else kind.put(source)
    sheaf.copyto(kind.view(dst, to), kind.view(src, of), op)
    apply(view(wanted, to), view(source, of), op)
    assert_array_equal(kind.get(dst), wanted)


@given(st.data(), shapes(), st.booleans())
def test_copyto_crosses_libraries_and_devices(kind, data, shape, to_numpy):
    target, origin = (Kind("numpy"), kind) if to_numpy else (kind, Kind("numpy"))
    to, of = data.draw(layouts(shape, target, written=True)), data.draw(layouts(shape, origin))
    wanted, source = noise(room(shape), "float32", 1), noise(room(shape), "float64", 2)
    dst = target.put(wanted)
    sheaf.copyto(target.view(dst, to), origin.view(origin.put(source), of), "sum")
    apply(view(wanted, to), view(source, of), "sum")
    assert_array_equal(target.get(dst), wanted)


@given(st.data(), shapes(3, 1), st.sampled_from(FLOATS), st.sampled_from(FLOATS))
def test_views_of_one_memory_may_differ_in_dtype(data, shape, to_dtype, of_dtype):
    numpy = Kind("numpy")
    to, of = data.draw(layouts(shape, numpy, written=True)), data.draw(layouts(shape, numpy))
    wanted = np.random.default_rng(3).integers(0, 60, 8 * room(shape), np.uint8)
    got = wanted.copy()
    sheaf.copyto(view(got.view(to_dtype), to), view(got.view(of_dtype), of))
    apply(view(wanted.view(to_dtype), to), view(wanted.view(of_dtype), of), "replace")
    assert_array_equal(got, wanted)


def test_copyto_broadcasts_its_source(kind):
    dst = kind.put(np.zeros((2, 3, 4)))
    sheaf.copyto(dst, kind.put(np.arange(3.0).reshape(1, 1, 3, 1)))
    sheaf.copyto(dst, np.float32(0.5), "sum")
    assert_array_equal(kind.get(dst), np.zeros((2, 3, 4)) + np.arange(3.0)[:, None] + 0.5)


def test_a_target_with_a_zero_stride_takes_the_last_value_or_the_sum(kind):
    src = kind.put(np.arange(6).reshape(3, 2))
    for op, wanted in (("replace", [4, 5]), ("sum", [6, 9])):
        flat = kind.put(np.zeros(2, np.int64))
        sheaf.copyto(kind.view(flat, (0, (3, 2), (0, 1))), src, op)
        assert kind.get(flat).tolist() == wanted


def test_bfloat16_rounds_to_nearest(kind):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    numbers = np.random.default_rng(4).normal(size=(5, 7)).astype(np.float32)
    dtype = kind.module.bfloat16 if kind.is_torch else bfloat16
    back = kind.put(np.zeros_like(numbers))
    short = back.to(dtype) if kind.is_torch else kind.module.empty((5, 7), dtype)
    sheaf.copyto(short.T, kind.put(numbers).T)
    sheaf.copyto(back, short)
    assert_array_equal(kind.get(back), numbers.astype(bfloat16).astype(np.float32))


@pytest.mark.parametrize("dtype", ["U3", "M8[s]", ">f8", np.longdouble, "u1,(2,)f4,i2", "?"])
def test_any_other_dtype_moves_as_it_is(dtype):
    src = np.arange(12).reshape(3, 4).astype(dtype)
    dst = np.zeros((4, 3), dtype)
    sheaf.copyto(dst.T[::-1], src)
    assert_array_equal(dst.T[::-1], src)


def test_a_view_of_some_fields_spares_the_others():
    dtype = np.dtype([("x", "f4"), ("id", "u1"), ("v", [("a", "f8"), ("b", "i2")], 2)])
    dst, src = np.ones(5, dtype), np.full(5, 2).astype(dtype)
    sheaf.copyto(dst[["x", "v"]], src[["x", "v"]], "sum")
    sheaf.copyto(dst["x"], dst["v"]["a"][:, 1], "prod")
    assert dst["x"].tolist() == [9] * 5
    assert dst["id"].tolist() == [1] * 5
    assert dst["v"]["b"].tolist() == [[3, 3]] * 5


def test_any_buffer_serves():
    dst, numbers = bytearray(4), (ctypes.c_double * 2)(1.5, 2.5)
    sheaf.copyto(memoryview(dst)[::-2], b"ab")
    assert dst == b"\0b\0a"
    floats = array.array("f", [1, 1])
    sheaf.copyto(floats, numbers, "sum")
    assert floats.tolist() == [2.5, 3.5]


class OnlyDlpack:
    def __init__(self, inner):
        self.inner = inner

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)


class OlderDlpack(OnlyDlpack):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)


@pytest.mark.parametrize("wrapper", [OnlyDlpack, OlderDlpack])
def test_any_dlpack_serves(kind, wrapper):
    dst, src = kind.put(np.zeros((2, 3))), kind.put(np.arange(12.0).reshape(6, 2))
    sheaf.copyto(wrapper(dst), wrapper(src[1::2].T))
    assert kind.get(dst).tolist() == [[2, 6, 10], [3, 7, 11]]


@given(st.data(), shapes(), st.sampled_from(INTEGERS + FLOATS + COMPLEX))
def test_pack_and_unpack_follow_cs_order(kind, data, shape, dtype):
    of, to = data.draw(layouts(shape, kind)), data.draw(layouts(shape, kind, written=True))
    op = data.draw(ops_for(dtype))
    source, wanted = noise(room(shape), dtype, 1), noise(room(shape), dtype, 2)
    dst = kind.put(wanted)
    packed = sheaf.pack(kind.view(kind.put(source), of))
    assert type(packed) is type(dst)
    assert kind.get(packed).tobytes() == view(source, of).tobytes()
    sheaf.unpack(packed, kind.view(dst, to), op)
    apply(view(wanted, to), view(source, of), op)
    assert_array_equal(kind.get(dst), wanted)


def test_pack_and_unpack_work_in_place(kind):
    flat = kind.put(np.arange(8))
    assert sheaf.pack(flat.reshape(2, 4).T[:3], out=flat) is flat
    assert kind.get(flat).tolist() == [0, 4, 1, 5, 2, 6, 6, 7]
    sheaf.unpack(flat, flat.reshape(2, 4).T[:3])
    assert kind.get(flat).tolist() == [0, 1, 2, 5, 4, 5, 6, 7]


@given(st.data(), st.lists(shapes(2), max_size=6), st.sampled_from(["int32", "float64"]))
def test_a_plan_gives_the_result_of_its_copies_in_order(kind, data, all_shapes, dtype):
    wanted = [noise(room((6, 6)), dtype, seed) for seed in range(3)]
    flats = [kind.put(each) for each in wanted]
    pick = st.integers(0, 2)
    copies = [
        (
            (data.draw(pick), data.draw(layouts(shape, kind, written=True))),
            (data.draw(pick), data.draw(layouts(shape, kind))),
            data.draw(st.sampled_from(["replace", "sum", "max"])),
        )
        for shape in all_shapes
    ]
    plan = sheaf.Plan(
        (kind.view(flats[i], to), kind.view(flats[j], of), op) for (i, to), (j, of), op in copies
    )
    for _ in range(2):
        plan.run()
        for (i, to), (j, of), op in copies:
            apply(view(wanted[i], to), view(wanted[j], of), op)
    assert_array_equal([kind.get(flat) for flat in flats], wanted)


def test_only_a_plan_keeps_its_arrays():
    dst, src = np.zeros(3), np.ones(3)
    alive = weakref.ref(src)
    sheaf.copyto(dst, src)
    plan = sheaf.Plan([(dst, src, "sum")])
    del src
    gc.collect()
    plan.run()
    assert dst.tolist() == [2, 2, 2]
    del plan
    assert alive() is None


def read_only():
    return np.broadcast_to(np.zeros(3), 3)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "dst is read-only", lambda a: sheaf.copyto(read_only(), a)),
        (ValueError, "dst is read-only", lambda a: sheaf.copyto(OnlyDlpack(read_only()), a)),
        (ValueError, "dst is read-only", lambda a: sheaf.unpack(a, b"abc")),
        (ValueError, "dst is read-only", lambda a: sheaf.Plan([(read_only(), a)])),
        (ValueError, "out is read-only", lambda a: sheaf.pack(a, read_only())),
        (ValueError, r"\(4,\) does not fit .* \(3,\)", lambda a: sheaf.copyto(a, np.zeros(4))),
        (ValueError, "'add', but must be one of .*'sum'", lambda a: sheaf.copyto(a, a, "add")),
        (ValueError, "SHEAF_BAND", lambda a: sheaf.copyto(a, np.ones(3), "band")),
        (ValueError, "16 bytes, but 24 are needed", lambda a: sheaf.unpack(np.zeros(2), a)),
        (ValueError, "out must be contiguous", lambda a: sheaf.pack(a[:1], a[::2])),
        (TypeError, "not int64 to float64", lambda a: sheaf.copyto(a, np.arange(3))),
        (TypeError, "not complex128 to float64", lambda a: sheaf.copyto(a, a + 1j)),
        (TypeError, "src is a list", lambda a: sheaf.copyto(a, [1, 2, 3])),
        (TypeError, "src is a NoneType", lambda a: sheaf.copyto(a, None)),
        (TypeError, "Python objects", lambda a: sheaf.pack(a.astype(object))),
        (TypeError, "must be an array", lambda a: sheaf.pack([1, 2, 3])),
        (TypeError, "each copy", lambda a: sheaf.Plan([a, a])),
        (TypeError, "neither a CUDA stream", lambda a: sheaf.copyto(a, a + 1, stream="main")),
        (MemoryError, "allocate", lambda a: sheaf.pack(np.broadcast_to(a, (1 << 50, 3)))),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(error, words, call):
    given = np.arange(3.0)
    with pytest.raises(error, match=words):
        call(given)
    assert given.tolist() == [0, 1, 2]


def test_tensors_whose_memory_is_not_their_value_are_refused():
    torch = pytest.importorskip("torch")
    dst = torch.zeros(2)
    with pytest.raises(ValueError, match="resolve_neg"):
        sheaf.copyto(dst, torch.tensor([1j, 2j]).conj().imag)
    with pytest.raises(ValueError, match="detach"):
        sheaf.copyto(dst, torch.ones(2, requires_grad=True))
