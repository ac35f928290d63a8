import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from numpy.testing import assert_allclose, assert_array_equal

import sheaf
from support import COMPLEX, FLOATS, layouts, noise, room, view

SHAPES = mutually_broadcastable_shapes(
    signature=np.matmul.signature, max_dims=2, min_side=0, max_side=5
)
DTYPES = st.sampled_from(FLOATS + COMPLEX)


@given(st.data(), SHAPES, DTYPES, st.booleans())
def test_matmul_gives_numpys_result(kind, data, shapes, dtype, mixed):
    dtypes = dtype, data.draw(DTYPES) if mixed else dtype
    factors = [
        (noise(room(shape), of, len(shape)), data.draw(layouts(shape, kind)))
        for shape, of in zip(shapes.input_shapes, dtypes, strict=True)
    ]
    a, b = (kind.view(kind.put(flat), layout) for flat, layout in factors)
    wanted = np.matmul(*(view(flat, layout) for flat, layout in factors))
    got = sheaf.matmul(a, b)
    assert type(got) is (type(wanted) if kind.name == "numpy" else type(a))
    assert_array_equal(kind.get(got), wanted, strict=True)


@given(st.data(), SHAPES, st.sampled_from(FLOATS), st.sampled_from(FLOATS))
def test_out_may_be_any_view_of_any_float(kind, data, shapes, dtype, out_dtype):
    a, b = (noise(shape, dtype, 1) for shape in shapes.input_shapes)
    layout = data.draw(layouts(shapes.result_shape, kind, written=True))
    wanted = noise(room(shapes.result_shape), out_dtype, 2)
    flat = kind.put(wanted)
    out = kind.view(flat, layout)
    assert sheaf.matmul(kind.put(a), kind.put(b), out) is out
    view(wanted, layout)[...] = a @ b
    assert_array_equal(kind.get(flat), wanted)


def test_out_may_overlap_a_factor(kind):
    numbers = noise((40, 40), "float64", 1)
    a = kind.put(numbers)
    sheaf.matmul(a, a.T, out=a)
    assert_array_equal(kind.get(a), numbers @ numbers.T)


def test_fields_of_a_packed_structure_multiply():
    records = np.zeros((3, 3), "u1,f8,f8")
    records["f1"] = noise((3, 3), "float64", 1)
    sheaf.matmul(records["f1"], records["f1"], out=records["f2"])
    assert_array_equal(records["f2"], records["f1"] @ records["f1"])
    assert not records["f0"].any()


def test_bfloat16_is_summed_in_float32(kind):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    ones = kind.put(np.ones((2, 1001), np.float32))
    short = (
        ones.to(kind.module.bfloat16) if kind.is_torch else kind.module.empty((2, 1001), bfloat16)
    )
    sheaf.copyto(short, ones)
    out = kind.put(np.zeros((2, 2), np.float32))
    assert kind.get(sheaf.matmul(short, short.T, out)).tolist() == [[1001, 1001]] * 2
    rounded = sheaf.matmul(short, short.T)
    assert rounded.dtype == short.dtype
    sheaf.copyto(out, rounded)
    assert kind.get(out).tolist() == [[1000, 1000]] * 2


@pytest.mark.parametrize(
    ("math", "error"), [("plain", 1e-5), ("split", 1e-5), ("tf32", 1e-3), ("emulated", 1e-5)]
)
def test_each_math_mode_keeps_its_accuracy(kind, math, error):
    a, b = np.random.default_rng(5).random((2, 1024, 1024), np.float32)
    got = sheaf.matmul(kind.put(a), kind.put(b), math=math)
    assert_allclose(kind.get(got), a.astype(float) @ b.astype(float), rtol=error)


def test_emulated_doubles_keep_bits_that_plain_sums_lose(gpu):
    a = gpu.put(np.full((4096, 4096), 1 + 5 * 2.0**-26, np.complex128))
    got = gpu.get(sheaf.matmul(a, a, math="emulated"))
    if (got == gpu.get(sheaf.matmul(a, a, math="plain"))).all():
        pytest.skip("this GPU is faster without the mode")
    assert (got == 4096 * (1 + 5 * 2.0**-26) ** 2).all()


def test_the_result_is_on_the_gpu_if_a_factor_is(gpu):
    a = noise((3, 3), "float64", 1)
    assert_array_equal(gpu.get(sheaf.matmul(a, gpu.put(a))), a @ a)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "columns of a", lambda a: sheaf.matmul(a, a)),
        (ValueError, "scalar", lambda a: sheaf.matmul(a, a[0, 0])),
        (ValueError, "batch axes", lambda a: sheaf.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1)))),
        (ValueError, r"product has \(2, 2\)", lambda a: sheaf.matmul(a, a.T, np.ones((3, 3)))),
        (
            ValueError,
            "read-only",
            lambda a: sheaf.matmul(a, a.T, np.broadcast_to(a[:, :2], (2, 2))),
        ),
        (ValueError, "'fast', but must be", lambda a: sheaf.matmul(a, a.T, math="fast")),
        (TypeError, "not int64", lambda a: sheaf.matmul(np.arange(3), np.arange(3))),
        (TypeError, "not float64 to int64", lambda a: sheaf.matmul(a, a.T, np.ones((2, 2), int))),
    ],
)
def test_bad_arguments_are_named(error, words, call):
    with pytest.raises(error, match=words):
        call(np.ones((2, 3)))
