"""Runs the tool, and makes models that show what it gave them."""

import json
import re
import subprocess

import numpy as np
from PIL import Image

from tests.support import tflite
from tests.support.paths import BUILD, ROOT

TOOL = BUILD / "ferrule"
DEMO_MODEL = ROOT / "examples/shapes/shapes.tflite"
DEMO_PICTURES = ROOT / "examples/shapes/pictures"
CIRCLE = DEMO_PICTURES / "circle.jpg"


def call(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
    result = subprocess.run([TOOL, *map(str, arguments)], errors="surrogateescape", **options)
    # A sanitizer exits with the same status as the tool's own errors.
    assert not re.search("Sanitizer|runtime error", result.stderr), result.stderr
    return result


def output(*arguments, **options):
    """The stdout of a call that must succeed in silence."""
    result = call(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def json_lines(text):
    """Parses strictly: invalid UTF-8 and NaN are errors."""

    def refuse(constant):
        raise ValueError(constant)

    return [json.loads(line.encode(), parse_constant=refuse) for line in text.split("\n")[:-1]]


def results(*arguments, **options):
    return json_lines(output(*arguments, "--json", **options))


def error(*arguments, status=1, **options):
    """The stderr of a call that must fail and give no result."""
    result = call(*arguments, **options)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("ferrule: ")
    return result.stderr


def save(path, model):
    path.write_bytes(model.to_bytes())
    return path


def flatten(graph, x):
    size = int(np.prod(x.shape))
    flat = graph.tensor((1, size), x.dtype, quantization=x.quantization)
    return graph.op("RESHAPE", [x, graph.constant([1, -1], np.int32)], flat)


def probe_model(path, shape, **fields):
    """Its scores are the sigmoids of its input, in order."""
    model = tflite.Model()
    graph = model.graph()
    flat = flatten(graph, graph.input(shape, **fields))
    graph.outputs = [graph.op("LOGISTIC", [flat], graph.tensor(flat.shape))]
    return save(path, model)


def logits(result):
    """Undoes the sigmoid of a result that lists every class."""
    scores = np.array([entry["score"] for entry in sorted(result["top"], key=lambda e: e["index"])])
    return np.log(scores / (1 - scores))


def pixels_seen(model, *arguments):
    """For each image, the pixels that a probe model got."""
    lines = results("classify", model, *arguments, "--top", 10**6, "--mean", 128, "--std", 128)
    return [np.rint(128 * logits(line) + 128) for line in lines]


def fixed_model(path, values, *endings, **fields):
    """Whatever the image, it gives `values` after the operators `endings`."""
    model = tflite.Model(**fields)
    graph = model.graph()
    flat = flatten(graph, graph.input((1, 2, 2, 3), "uint8"))
    x = graph.op("CAST", [flat], graph.tensor(flat.shape))
    layer = [graph.constant(np.zeros((len(values), 12)), "float32")]
    layer.append(graph.constant(values, "float32"))
    x = graph.op("FULLY_CONNECTED", [x, *layer], graph.tensor((1, len(values))))
    for name in endings:
        options = {"beta": 1.0} if name == "SOFTMAX" else {}
        x = (
            flatten(graph, x)
            if name == "RESHAPE"
            else graph.op(name, [x], graph.tensor(x.shape), **options)
        )
    graph.outputs = [x]
    return save(path, model)


def picture(width, height, seed=0):
    """Smooth colours with no symmetry."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)
