"""`run`, and the .npy files that it reads and writes."""

import io
import pickle
import resource

import numpy as np
import pytest

from tests.support import tflite

from .tool import error, output, results, save

TYPES = ["float16", "float32", "float64", "complex64", "bool"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


def copying_model(folder, shape, dtype="float32", **fields):
    model = tflite.Model()
    graph = model.graph()
    x = graph.input(shape, dtype, name="x", **fields)
    graph.outputs = [x]
    return save(folder / "model", model)


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def line(folder, model, data):
    (folder / "x.npy").write_bytes(data)
    return "run", model, "--input", folder / "x.npy", "--output-dir", folder / "out"


def check_round_trip(folder, array, data):
    output(*line(folder, copying_model(folder, array.shape, array.dtype.name), data))
    np.testing.assert_array_equal(np.load(folder / "out/0.npy"), array, strict=True)


def numbers(shape, dtype="float32"):
    values = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 100, shape)
    return np.asarray(values * (1 + 2j) if dtype == "complex64" else values, dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("order", "<>")
def test_each_type_in_each_byte_order(tmp_path, dtype, order):
    array = numbers((2, 3), dtype)
    check_round_trip(tmp_path, array, npy(array.astype(array.dtype.newbyteorder(order))))


@pytest.mark.parametrize("shape", [(), (5,), (2, 0, 3), (2, 3, 4, 5), (2, 1) * 4])
@pytest.mark.parametrize("order", "CF")
def test_each_shape_in_each_element_order(tmp_path, shape, order):
    array = numbers(shape)
    check_round_trip(tmp_path, array, npy(array.copy(order)))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version(tmp_path, version):
    array = numbers((2, 3))
    check_round_trip(tmp_path, array, npy(array, (version, 0)))


def npz():
    file = io.BytesIO()
    np.savez(file, x=numbers((2, 3)))
    return file.getvalue()


GOOD = npy(numbers((2, 3)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy(numbers((2, 3), "float64")), "'x' takes float32, but the file holds float64"),
        (npy(numbers((3, 2))), "got shape [3,2], expected [2,3]"),
        (npy(numbers((1,) * 9)), "limit of 8 dimensions"),
        (npy(np.array(["a"])), "holds text"),
        (npy(np.array([None])), "holds Python objects"),
        (npy(np.zeros(2, "complex128")), "'<c16'"),
        (npy(np.zeros(2, [("a", "f4")])), "named fields"),
        (npz(), ".npz"),
        (pickle.dumps([1.0]), "not a .npy file"),
        (GOOD + GOOD, "must hold one"),
        (GOOD.replace(b"(2, 3)", b"(2,-3)"), "damaged"),
        (GOOD.replace(b"(2, 3), }" + b" " * 20, b"(4611686018427387904, 8), }  "), "cut short"),
        (GOOD[:6] + b"\4" + GOOD[7:], "version 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(tmp_path, data, cause):
    message = error(*line(tmp_path, copying_model(tmp_path, (2, 3)), data))
    assert f"{tmp_path}/x.npy: " in message
    assert cause in message
    assert not (tmp_path / "out").exists()


def test_truncated_files(tmp_path):
    model = copying_model(tmp_path, (2, 3))
    for length in [*range(12), 40, 127, 128, len(GOOD) - 1]:
        cause = "cut short" if length >= 8 else "not a .npy file"
        assert cause in error(*line(tmp_path, model, GOOD[:length]))


def test_a_quantised_input_says_how_to_quantise(tmp_path):
    model = copying_model(tmp_path, (2, 3), "int8", quantization=tflite.Quantization(0.5, -3))
    assert "scale 0.5 and zero point -3" in error(*line(tmp_path, model, GOOD))


def test_a_dynamic_input_takes_the_file_s_shape(tmp_path):
    output(*line(tmp_path, copying_model(tmp_path, (1, 3), signature=(-1, 3)), GOOD))
    np.testing.assert_array_equal(np.load(tmp_path / "out/0.npy"), numbers((2, 3)))


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """In the working folder: a model of a - b and a * b, with a + b as another signature."""
    monkeypatch.chdir(tmp_path)
    model = tflite.Model()
    for key, operators in [("main", ["SUB", "MUL"]), ("sum", ["ADD"])]:
        graph = model.graph()
        a, b = (graph.input((2000,), name=f"{key}_{name}:0") for name in "ab")
        graph.outputs = [graph.op(name, [a, b], graph.tensor((2000,))) for name in operators]
        model.signature(key, graph, {"a": a, "b": b}, dict(zip("yz", graph.outputs, strict=False)))
    save(tmp_path / "model", model)
    for name, value in [("five", 5), ("two", 2), ("n=2", 2)]:
        np.save(name, np.full(2000, value, np.float32))


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize(
    "inputs",
    [
        "--input five.npy --input two.npy",
        "--input five.npy two.npy",
        "--input b=two.npy --input a=five.npy",
        "--input two.npy --input a=five.npy",
        "--input main_b:0=two.npy --input five.npy",
        "--input five.npy --input n=2.npy",
        "--input five.npy --input b=n=2.npy",
    ],
)
def test_inputs_by_place_and_by_name(inputs):
    text = output("run", "model", *inputs.split(), "--output-dir", "new/out/")
    assert text == "new/out/0.npy  float32 [2000]  y\nnew/out/1.npy  float32 [2000]  z\n"
    assert [np.load(f"new/out/{i}.npy")[0] for i in range(2)] == [3, 10]


@pytest.mark.usefixtures("pair")
def test_another_signature_and_json():
    (result,) = results("run", "model", "five.npy", "two.npy", "--output-dir=o", "--signature=sum")
    assert result["outputs"] == [
        {"file": "o/0.npy", "name": "y", "type": "float32", "shape": [2000]}
    ]
    assert np.load("o/0.npy")[0] == 7


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("five.npy", "no --input gives 'b'; the model takes 'a' (float32 [2000]), 'b' (float32"),
        ("five.npy two.npy two.npy", "no input is left for two.npy"),
        ("a=five.npy a=two.npy", "'a' is given twice"),
        ("c=five.npy two.npy", "no input 'c'"),
        ("five.npy six.npy", "six.npy: No such file"),
        ("five.npy two.npy --signature other", "no signature 'other'; the model has main, sum"),
        ("five.npy two.npy --output-dir model/x", "model/x: cannot make the folder"),
    ],
)
def test_arguments_that_do_not_fit(arguments, cause):
    assert cause in error("run", "model", "--output-dir", "out", *arguments.split())


@pytest.mark.usefixtures("pair")
def test_a_failed_write_leaves_the_old_outputs(tmp_path):
    output("run", "model", "five.npy", "two.npy", "--output-dir", "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    message = error("run", "model", "two.npy", "two.npy", "--output-dir", "out", preexec_fn=limit)
    assert "out/0.npy: cannot write the file: File too large" in message
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before
