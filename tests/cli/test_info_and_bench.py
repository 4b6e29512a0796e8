import re

import numpy as np
import pytest

from tests.support import tflite

from .tool import DEMO_MODEL, call, error, output, results, save

# The demo's layers, as outputs times the products in each.
DEMO_PRODUCTS = {"CONV_2D": 19**2 * 16 * 27 + 9**2 * 32 * 144 + 4**2 * 32 * 288}
DEMO_WEIGHT_BYTES = 4 * (16 * 27 + 32 * 144 + 32 * 288)


def test_info_as_json():
    (info,) = results("info", DEMO_MODEL)
    shape = [1, 39, 39, 3]
    image = {"name": "image", "type": "float32", "shape": shape, "default_shape": shape}
    assert info["inputs"] == [{**image, "mean": [127.5], "std": [127.5]}]
    assert info["outputs"][0]["label_file"] == "labels.txt"
    counts = {entry["type"]: entry["count"] for entry in info["operators"]}
    assert counts == {"CONV_2D": 3, "MEAN": 1, "FULLY_CONNECTED": 1, "SOFTMAX": 1}
    assert info["operators"][0]["operations"] == 2 * DEMO_PRODUCTS["CONV_2D"]
    assert info["operations"] == sum(entry["operations"] for entry in info["operators"])
    assert info["memory_bytes"]["model"] >= DEMO_MODEL.stat().st_size
    assert info["memory_bytes"]["compiled"] >= DEMO_WEIGHT_BYTES
    assert info["memory_bytes"]["request"] >= 4 * np.prod(shape)
    assert (info["format"], info["unsupported"], info["problem"]) == ("TFLite", [], None)


def test_info_as_text():
    text = output("info", DEMO_MODEL)
    assert "  0  image  float32 [1, 39, 39, 3], mean 127.5, std 127.5\n" in text
    assert re.search(rf"CONV_2D +3 +{2 * DEMO_PRODUCTS['CONV_2D']} ", text)
    assert "Every operator is supported" in text
    assert "Plan" not in text


def test_the_plan():
    (info,) = results("info", DEMO_MODEL, "--plan")
    assert sum(step["operators"].count("Conv") for step in info["plan"]) == 3
    assert info["plan"][-1]["shape"] == [1, 5]
    text = output("info", DEMO_MODEL, "--plan")
    assert all(step["kernel"] in text for step in info["plan"])


def test_dynamic_shapes_quantisation_and_signatures(tmp_path):
    model = tflite.Model()
    graph = model.graph()
    x = graph.input((1, 4), "int8", signature=(-1, 4), quantization=tflite.Quantization(0.5, 3))
    graph.outputs = [graph.op("DEQUANTIZE", [x], graph.tensor((1, 4), signature=(-1, 4)))]
    model.signature("serve", graph, {"x": x}, {"y": graph.outputs[0]})
    path = save(tmp_path / "model", model)
    assert (
        "Inputs of signature serve\n  0  x  int8 [?, 4], by default [1, 4], scale 0.5, zero point 3"
        in output("info", path)
    )
    (info,) = results("info", path)
    assert info["inputs"][0]["shape"] == [-1, 4]
    assert info["inputs"][0]["quantization"]["zero_points"] == [3]
    assert [signature["name"] for signature in info["signatures"]] == ["serve"]


def test_everything_unsupported_is_listed_at_once(tmp_path):
    model = tflite.Model()
    graph = model.graph()
    x = graph.input((1, 4))
    for name in ["Mystery", "RELU", "FlexErf", "Mystery"]:
        x = graph.op(name, [x], graph.tensor((1, 4)))
    graph.outputs = [x]
    path = save(tmp_path / "model", model)

    (info,) = results("info", path)
    listed = [(entry["type"], entry["count"]) for entry in info["unsupported"]]
    assert listed == [("Mystery", 2), ("FlexErf", 1)]
    text = output("info", path)
    assert all(entry["reason"] in text for entry in info["unsupported"])
    planned = call("info", path, "--plan")
    assert (planned.returncode, planned.stdout) == (1, text)
    assert "Mystery" in error("bench", path)


@pytest.mark.parametrize("threads", [1, 2])
def test_bench_as_json(threads):
    (bench,) = results("bench", DEMO_MODEL, "--runs", 9, "--threads", threads, "--isa", "portable")
    assert (bench["runs"], bench["threads"], bench["isa"]) == (9, threads, "portable")
    latencies = [bench["latency_ms"][name] for name in ["min", "p50", "p90", "p99", "max"]]
    assert latencies == sorted(latencies)
    assert min(*latencies, *bench["load_ms"].values(), bench["runs_per_second"]) > 0
    assert bench["requests"] >= threads
    assert DEMO_WEIGHT_BYTES <= bench["memory_bytes"] < bench["peak_resident_bytes"]


def test_bench_as_text():
    lines = output("bench", DEMO_MODEL, "--seconds", 0.01).splitlines()
    titles = ["Model", "Device", "Load", "Latency", "Throughput", "Memory"]
    assert [line.split()[0] for line in lines] == titles


def test_bench_uses_the_inputs_that_it_is_given(tmp_path):
    model = tflite.Model()
    graph = model.graph()
    x = graph.input((1, 1000), signature=(-1, 1000))
    graph.outputs = [graph.op("RELU", [x], graph.tensor((1, 1000), signature=(-1, 1000)))]
    np.save(tmp_path / "x.npy", np.ones((500, 1000), np.float32))
    path = save(tmp_path / "model", model)
    (bench,) = results("bench", path, "--runs", 1, "--input", tmp_path / "x.npy")
    assert bench["memory_bytes"] >= 2 * 4 * 500 * 1000
