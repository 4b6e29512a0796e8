"""The numbers that a model gets for pixels, when no flag says and when one does."""

import numpy as np
import pytest
from PIL import Image

from tests.support import tflite
from tests.support.tflite import Quantization

from .tool import CIRCLE, error, flatten, logits, probe_model, results, save

COLOUR = np.array([200, 90, 30])
SHAPE = (1, 1, 1, 3)
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
FUSED = "sequential/conv2d/Relu;sequential/conv2d/convolution"


def make(folder, steps=(), dtype="float32", quantization=None, metadata=None, layer=("conv", 1)):
    """After `steps`, a convolution with a name and a gain passes each channel on."""
    model = tflite.Model(metadata=tflite.image_metadata(*metadata) if metadata else {})
    graph = model.graph()
    x = graph.input(SHAPE, dtype, quantization=quantization)
    if dtype != "float32":
        name = "DEQUANTIZE" if quantization or dtype == "float16" else "CAST"
        x = graph.op(name, [x], graph.tensor(SHAPE))
    for name, operand in steps:
        if name == "QUANTIZE":
            x = graph.op(name, [x], graph.tensor(SHAPE, "int8", quantization=operand))
            x = graph.op("DEQUANTIZE", [x], graph.tensor(SHAPE))
        elif name == "RESIZE_BILINEAR":
            x = graph.op(name, [x, graph.constant(operand, np.int32)], graph.tensor(SHAPE))
        else:
            constant = graph.constant(operand, getattr(operand, "dtype", "float32"))
            if constant.dtype == "float16":
                constant = graph.op("DEQUANTIZE", [constant], graph.tensor(constant.shape))
            x = graph.op(name, [x, constant], graph.tensor(SHAPE))
    weights = graph.constant(layer[1] * np.eye(3).reshape(3, 1, 1, 3), "float32")
    operands = [x, weights, graph.constant([0, 0, 0], "float32")]
    x = graph.op("CONV_2D", operands, graph.tensor(SHAPE, name=layer[0]), stride_h=1, stride_w=1)
    x = graph.op(
        "MUL", [flatten(graph, x), graph.constant(1 / 128, "float32")], graph.tensor((1, 3))
    )
    graph.outputs = [graph.op("LOGISTIC", [x], graph.tensor((1, 3)))]
    return save(folder / "model", model)


def seen(folder, *flags, **description):
    Image.new("RGB", (4, 4), tuple(COLOUR.tolist())).save(folder / "colour.png")
    (line,) = results("classify", make(folder, **description), folder / "colour.png", *flags)
    return 128 * logits(line)


def near(values, step=0.0):
    return pytest.approx(values, abs=2e-3 + step)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--mean 127.5 --std 127.5", COLOUR / 127.5 - 1),
        ("--mean 10,20,30 --std 1,2,4", (COLOUR - [10, 20, 30]) / [1, 2, 4]),
        ("--std 255", COLOUR / 255),
        ("--mean 0", COLOUR),
        ("--bgr --mean 104,117,124", COLOUR[::-1] - [104, 117, 124]),
    ],
)
def test_flags_come_before_metadata(tmp_path, flags, expected):
    assert seen(tmp_path, *flags.split(), metadata=([1], [50])) == near(expected)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--std 0", "cannot be 0"), ("--mean 0.485,0.456,0.406 --std 0.229", "multiply both by 255")],
)
def test_flags_that_cannot_be_meant(tmp_path, flags, cause):
    assert cause in error("classify", make(tmp_path), CIRCLE, *flags.split())


def test_a_grey_model_takes_one_mean(tmp_path):
    model = probe_model(tmp_path / "model", (1, 4, 4, 1))
    assert "take one number" in error("classify", model, CIRCLE, "--mean", "1,2,3")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("mean", "std"), [([127.5], [127.5]), ([120, 110, 100], [60, 50, 40])])
def test_metadata(tmp_path, dtype, mean, std):
    assert seen(tmp_path, dtype=dtype, metadata=(mean, std)) == near((COLOUR - mean) / std)


def test_metadata_comes_before_quantisation(tmp_path):
    quantization = Quantization(0.012566, 131)
    got = seen(tmp_path, dtype="uint8", quantization=quantization, metadata=([127], [128]))
    assert got == near((COLOUR - 127) / 128, 0.0063)


@pytest.mark.parametrize("quantization", [None, Quantization(1, 0)])
def test_bytes_take_pixels_whatever_the_metadata_says(tmp_path, quantization):
    got = seen(tmp_path, dtype="uint8", quantization=quantization, metadata=([127.5], [127.5]))
    assert got == near(COLOUR)


@pytest.mark.parametrize(
    ("dtype", "scale", "zero_point", "expected"),
    [
        ("uint8", 1 / 128, 128, COLOUR / 127.5 - 1),
        ("uint8", 1 / 255, 0, COLOUR / 255),
        ("int8", 1 / 127.5, -1, COLOUR / 127.5 - 1),
        ("int8", 1 / 255, -128, COLOUR / 255),
        ("int8", 0.95 / 255, -128, COLOUR / 255),
        ("int8", 1, -128, COLOUR),
        ("int8", 1, 0, COLOUR - 128),
        ("int8", 0.018658, -14, (COLOUR / 255 - MEAN) / STD),
    ],
)
def test_quantisation_shows_the_range(tmp_path, dtype, scale, zero_point, expected):
    quantization = Quantization(scale, zero_point)
    assert seen(tmp_path, dtype=dtype, quantization=quantization) == near(expected, scale / 2)


def vector(values):
    return np.asarray(values, np.float32)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("MUL", 1 / 255)], COLOUR / 255),
        ([("DIV", 255)], COLOUR / 255),
        ([("RESIZE_BILINEAR", [1, 1]), ("MUL", np.float16(1 / 256))], COLOUR / 256),
        ([("MUL", 1 / 127.5), ("ADD", -1)], COLOUR / 127.5 - 1),
        (
            [("SUB", vector(255 * MEAN)), ("MUL", vector(1 / 255 / STD))],
            (COLOUR / 255 - MEAN) / STD,
        ),
        ([("ADD", [-104, -117, -124])], COLOUR - [104, 117, 124]),
        ([("MUL", 2), ("SUB", 1)], COLOUR / 127.5 - 1),
        ([("SUB", vector(MEAN)), ("DIV", vector(STD))], (COLOUR / 255 - MEAN) / STD),
        ([("QUANTIZE", Quantization(1 / 255, -128))], COLOUR / 255),
    ],
)
def test_a_graph_that_scales_its_own_input(tmp_path, steps, expected):
    assert seen(tmp_path, steps=steps) == near(expected)


def test_rescaling_that_the_converter_folded_into_the_weights(tmp_path):
    assert seen(tmp_path, layer=(FUSED, 1 / 255)) == near(COLOUR / 255)


@pytest.mark.parametrize(
    "description",
    [
        {},
        {"layer": (FUSED, 0.5)},
        {"layer": (f"{FUSED};sequential/conv1_bn/batchnorm/mul", 1 / 255)},
        {"layer": ("conv1", 1 / 255)},
        {"steps": [("MUL", 1.5), ("ADD", 0.1)]},
        {"metadata": ([0], [0])},
        {"dtype": "int8", "quantization": Quantization(1.0774, -13)},  # RGB or BGR
        {"dtype": "int16", "quantization": Quantization(1 / 32767, 0)},  # from 0 or from -1
    ],
)
def test_a_model_that_does_not_settle_it_gets_no_guess(tmp_path, description):
    assert "give --mean and --std" in error("classify", make(tmp_path, **description), CIRCLE)
