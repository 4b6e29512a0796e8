"""TFLite files that are unusual, unsupported, damaged or past a limit."""

import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tests.support import native, tflite
from tests.support.tflite import Model, Quantization, Sparsity

MODEL, UNSUPPORTED, LIMIT = 3, 4, 6


def refusal(data):
    with pytest.raises(native.FerruleError) as caught:
        native.Core(1).read(data).compile()
    return caught.value.status, str(caught.value)


def infer(data, *inputs):
    return native.Core(1).read(data).compile().request().infer(inputs)


def adding(constant, **fields):
    model = Model()
    graph = model.graph()
    x = graph.input(constant.shape, constant.dtype)
    y = graph.tensor(constant.shape, constant.dtype)
    graph.outputs = [graph.op("ADD", [x, graph.constant(constant, **fields)], y)]
    return model


def serialized_once(table):
    """Makes every use of a table refer to one copy of it."""
    pack, offsets = table.Pack, []

    def pack_once(builder):
        offsets.append(offsets[0] if offsets else pack(builder))
        return offsets[0]

    table.Pack = pack_once
    return table


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("shift", [1, 2, 4])
def test_misaligned_weights(dtype, shift):
    constant = np.arange(9, dtype=dtype)
    tables = adding(constant).to_schema()
    buffer = tables.buffers[1]
    buffer.data, buffer.offset, buffer.size = None, 1024 + shift, constant.nbytes
    data = tflite.serialize(tables).ljust(buffer.offset, b"\0") + constant.tobytes()
    assert np.array_equal(infer(data, constant)[0], 2 * constant)
    assert "truncated" in refusal(data[:-1])[1]


def test_an_old_file_has_only_the_opcode_byte():
    model = Model()
    graph = model.graph()
    graph.outputs = [graph.op("NEG", [graph.input([2])], graph.tensor([2]))]
    tables = model.to_schema()
    tables.operatorCodes[0].builtinCode = 0
    assert infer(tflite.serialize(tables), np.float32([1, -2]))[0].tolist() == [-1, 2]


def test_a_signature_names_a_repeated_output_twice():
    model = adding(np.ones(2, np.float32))
    graph = model.graphs[0]
    (x,), (y,) = graph.inputs, graph.outputs
    graph.outputs = [y, x, y]
    model.signature("serve", graph, {"in": x}, {"a": y, "b": y, "c": x})
    (signature,) = native.Core(1).read(model.to_bytes()).signatures
    assert [port.name for port in signature.outputs] == ["a", "c", "b"]


def test_damaged_metadata_does_not_stop_a_model():
    model = adding(np.ones(2, np.float32))
    whole = tflite.image_metadata([1], [2], "labels.txt")["TFLITE_METADATA"]
    for size in range(len(whole)):
        model.metadata = {"TFLITE_METADATA": whole[:size]}
        assert infer(model.to_bytes(), np.float32([1, 2]))[0].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("name", "dtype", "reason"),
    [
        ("FlexErf", "float32", "FlexErf is a Flex operator.*TFLITE_BUILTINS"),
        ("Mfcc", "float32", "custom operator Mfcc"),
        ("SKIP_GRAM", "float32", "TFLite operator SKIP_GRAM"),
        ("RESHAPE", "string", "RESHAPE.*'t1' has type string"),
        ("CAST", "int4", "CAST.*'t1' has type int4"),
    ],
)
def test_what_is_unsupported_is_read_and_then_refused_by_name(name, dtype, reason):
    model = Model()
    graph = model.graph()
    unknown = graph.op(name, [graph.input([1, 4])], graph.tensor([1, 4], dtype))
    x = graph.op("CAST", [unknown], graph.tensor([1, 4]))
    weights = graph.constant(np.ones((2, 4), np.float32))
    graph.outputs = [graph.op("FULLY_CONNECTED", [x, weights], graph.tensor([1, 2]))]
    native.Core(1).read(model.to_bytes())
    status, message = refusal(model.to_bytes())
    assert status == UNSUPPORTED
    assert re.search(reason, message)


def test_a_custom_operator_is_not_the_builtin_of_its_name():
    tables = adding(np.ones(2, np.float32)).to_schema()
    tables.operatorCodes = [schema.OperatorCodeT(32, "ADD", 1, 32)]
    assert "custom operator ADD" in refusal(tflite.serialize(tables))[1]


def test_a_subgraph_that_nothing_calls_may_be_unsupported():
    model = adding(np.ones(2, np.float32))
    unused = model.graph()
    unused.outputs = [unused.op("FlexErf", [unused.input([1])], unused.tensor([1]))]
    assert infer(model.to_bytes(), np.float32([1, 2]))[0].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("table", "field", "value", "message"),
    [
        ("operator", "opcodeIndex", 7, "node 0: there is no operator code 7"),
        ("operator", "inputs", [0, 9], r"node 0 't1' \(ADD\): there is no tensor 9"),
        ("operator", "inputs", [0, -1], "input 1 is missing"),
        ("operator", "inputs", [0, 1], "'t1' is read before"),
        ("operator", "outputs", [0], "'t0' is given a value twice"),
        ("operator", "outputs", [], "0 outputs, expected 1"),
        ("graph", "inputs", [0, 0], "inputs: tensor 0 't0' is given a value twice"),
        ("graph", "outputs", [5], "outputs: there is no tensor 5"),
        ("constant", "buffer", 9, "tensor 2 't2': there is no buffer 9"),
        ("constant", "shape", [5], "needs 5 bytes, but its buffer has 4"),
        ("constant", "shape", [-1], "constant of unknown shape"),
        ("constant", "isVariable", True, "both a variable and a constant"),
        ("constant", "quantization", Quantization([1, 2]).to_schema(), "2 scales for axis 0"),
        ("constant", "quantization", Quantization(np.nan).to_schema(), "not finite"),
        ("constant", "quantization", Quantization(1, 128).to_schema(), "128 does not fit int8"),
        ("model", "subgraphs", [], "no subgraph"),
        ("model", "signatureDefs", [schema.SignatureDefT(subgraphIndex=1)], "no subgraph 1"),
    ],
)
def test_damage_is_named(table, field, value, message):
    tables = adding(np.ones(4, np.int8)).to_schema()
    graph = tables.subgraphs[0]
    parts = {
        "model": tables,
        "graph": graph,
        "operator": graph.operators[0],
        "constant": graph.tensors[2],
    }
    setattr(parts[table], field, value)
    status, text = refusal(tflite.serialize(tables))
    assert status == MODEL
    assert re.search(message, text)


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("arrayIndices", [0, 1, 3]),
        ("arrayIndices", [0, 1]),
        ("arraySegments", [0, 2, 1, 3]),
        ("arraySegments", [0, 1, 2]),
        ("arraySegments", [0, 1, 2, 2**31 - 1]),
    ],
)
def test_bad_sparse_indices(field, values):
    tables = adding(np.eye(3, dtype=np.float32), sparsity=Sparsity([False, True])).to_schema()
    getattr(tables.subgraphs[0].tensors[2].sparsity.dimMetadata[1], field).values = values
    assert "sparse indices do not fit" in refusal(tflite.serialize(tables))[1]


def test_sparse_weights_expand_only_so_far():
    tables = adding(np.eye(3, dtype=np.float32), sparsity=Sparsity([False, True])).to_schema()
    tables.subgraphs[0].tensors[2].shape = [3, 2**28]
    status, message = refusal(tflite.serialize(tables))
    assert status == LIMIT
    assert "256 times" in message


def test_shared_parts_count_each_time():
    def with_copies(count):
        tables = adding(np.ones(2, np.float32)).to_schema()
        shared = serialized_once(schema.TensorT(name="x" * 100_000))
        tables.subgraphs[0].tensors += [shared] * count
        return tflite.serialize(tables)

    native.Core(1).read(with_copies(20))
    status, message = refusal(with_copies(20_000))
    assert status == LIMIT
    assert "32 times" in message


def test_tensors_that_share_a_buffer_cost_no_copy():
    tables = adding(np.ones(250_000, np.float32)).to_schema()
    tensors = tables.subgraphs[0].tensors
    tensors += [tensors[2]] * 1000
    data, core = tflite.serialize(tables), native.Core(1)
    model = core.read(data)
    assert core.memory < 2 * len(data)
    model.release()


def test_rank_limit():
    assert infer(adding(ones := np.ones([1] * 8, np.float32)).to_bytes(), ones)[0] == 2
    status, message = refusal(adding(np.ones([1] * 9, np.float32)).to_bytes())
    assert status == LIMIT
    assert "rank 9" in message


def test_detection_options_that_are_cut_or_missing_are_named():
    options = dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"), 1.0)
    options |= dict.fromkeys(("max_detections", "max_classes_per_detection", "num_classes"), 1)

    def detector(custom_options):
        model = Model()
        graph = model.graph()
        inputs = [graph.input(shape) for shape in ([1, 3, 4], [1, 3, 1], [3, 4])]
        graph.outputs = [graph.tensor() for _ in range(4)]
        name = "TFLite_Detection_PostProcess"
        graph.op(name, inputs, *graph.outputs, custom_options=bytes(custom_options))
        return model.to_bytes()

    whole = flexbuffers.Dumps(options)
    native.Core(1).read(detector(whole)).compile()
    for size in range(len(whole)):
        assert "is missing or out of range" in refusal(detector(whole[:size]))[1]
    del options["h_scale"]
    assert "option h_scale" in refusal(detector(flexbuffers.Dumps(options)))[1]


@pytest.mark.parametrize("placeholder", [(1, 1, 1, 3), (1, 0, 0, 3), ()])
def test_an_input_whose_shape_is_a_placeholder_can_be_resized(placeholder):
    model = Model()
    graph = model.graph()
    weights = [graph.constant(v, "float32") for v in (np.ones((2, 3, 3, 3)), [0, 1])]
    options = {"padding": tflite.VALID, "stride_w": 1, "stride_h": 1}
    sums = graph.op("CONV_2D", [graph.input(placeholder), *weights], graph.tensor(), **options)
    graph.outputs = [graph.op("RESHAPE", [sums, graph.constant([9, 2], "int32")], graph.tensor())]
    tables = model.to_schema()
    for tensor in tables.subgraphs[0].tensors:
        tensor.hasRank = False
    request = native.Core(1).read(tflite.serialize(tables)).compile().request()
    with pytest.raises(native.FerruleError, match="shape"):
        request.run()
    assert request.infer([np.ones((1, 5, 5, 3), np.float32)])[0].tolist() == [[27, 28]] * 9
