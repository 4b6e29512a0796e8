"""Forms of TFLite operators that the seeded differential test does not make, or judges loosely."""

import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import native, tflite
from tests.support.litert import LiteRT
from tests.support.tflite import Model, Quantization


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def model():
    return Model()


def request(data):
    return native.Core(1).read(data).compile().request()


def assert_like_litert(data, runs, tolerance=1e-5):
    ours, theirs = request(data), LiteRT(data)
    for inputs in runs:
        for actual, expected in zip(ours.infer(inputs), theirs.infer(inputs), strict=True):
            np.testing.assert_allclose(actual, expected, 0, tolerance, strict=True)


def floats(random, *shape):
    return random.uniform(-1, 1, shape).astype(np.float32)


def steps(random, *shape, dtype="int8"):
    return random.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype)


def handle(graph, name="v"):
    return graph.op("VAR_HANDLE", [], graph.tensor([], "resource"), shared_name=name)


def read(graph, resource, shape=(2,), **fields):
    return graph.op("READ_VARIABLE", [resource], graph.tensor(shape, **fields))


def add(graph, a, b):
    return graph.op("ADD", [a, b], graph.tensor(a.shape, a.dtype), fused_activation_function=0)


@pytest.mark.parametrize(
    ("name", "taps", "stride", "groups"),
    [
        ("CONV_2D", 1, 1, 1),
        ("CONV_2D", 1, 2, 1),
        ("CONV_2D", 1, 1, 2),
        ("CONV_2D", 3, 1, 1),
        ("DEPTHWISE_CONV_2D", 3, 1, 1),
        ("FULLY_CONNECTED", 1, 1, 1),
    ],
)
def test_dynamic_range_inputs_round_as_in_litert(model, random, name, taps, stride, groups):
    graph, size = model.graph(), 4 // stride
    shape, options = [8, taps, taps, 8 // groups], {"stride_w": stride, "stride_h": stride}
    if name == "FULLY_CONNECTED":
        shape, options = [8, 8], {"keep_num_dims": True}
    elif name == "DEPTHWISE_CONV_2D":
        shape[0] = options["depth_multiplier"] = 1
    rule = Quantization(random.uniform(0.005, 0.01, 8), 0, shape.index(8))
    weights = graph.constant(steps(random, *shape), quantization=rule)
    inputs = [graph.input([2, 4, 4, 8]), weights, graph.constant(floats(random, 8))]
    graph.outputs = [graph.op(name, inputs, graph.tensor([2, size, size, 8]), **options)]
    assert_like_litert(model.to_bytes(), [[floats(random, 2, 4, 4, 8) + 0.5]])


def test_batch_matmul_gives_raw_sums(model, random):
    graph = model.graph()
    inputs = [graph.input(s, "int8", quantization=Quantization(0.1)) for s in ([3, 50], [50, 4])]
    graph.outputs = [graph.op("BATCH_MATMUL", inputs, graph.tensor([3, 4], "int32"), adj_x=False)]
    assert_like_litert(model.to_bytes(), [[steps(random, 3, 50), steps(random, 50, 4)]], 0)


def test_a_product_may_be_narrower_than_its_factors(model, random):
    graph = model.graph()
    inputs = [graph.input([40], "int16", quantization=Quantization(2**-15)) for _ in range(2)]
    output = graph.tensor([40], "int8", quantization=Quantization(2**-7))
    graph.outputs = [graph.op("MUL", inputs, output, fused_activation_function=0)]
    assert_like_litert(model.to_bytes(), [list(steps(random, 2, 40, dtype="int16"))], 1)


def test_a_reshape_keeps_stored_values(model, random):
    graph = model.graph()
    x = graph.input([6], "int8", quantization=Quantization(0.1, 3))
    y = graph.tensor([2, 3], "int8", quantization=Quantization(0.7, -5))
    graph.outputs = [graph.op("RESHAPE", [x], y, new_shape=[2, 3])]
    assert_like_litert(model.to_bytes(), [[steps(random, 6)]], 0)


def test_call_once_that_computes_runs_once(model, random):
    main, initializer = model.graph(), model.graph()
    ones = initializer.constant([1, 1], "float32")
    initializer.op("ASSIGN_VARIABLE", [handle(initializer), add(initializer, ones, ones)])
    main.op("CALL_ONCE", [], init_subgraph_index=1)
    resource = handle(main)
    main.outputs = [add(main, read(main, resource), main.input([2]))]
    main.op("ASSIGN_VARIABLE", [resource, main.outputs[0]])
    assert_like_litert(model.to_bytes(), floats(random, 3, 1, 2))

    ours, x = request(model.to_bytes()), np.float32([1, 2])
    ours.infer([x])
    ours.reset_variables()
    assert ours.infer([x])[0].tolist() == [3, 4]


def test_a_variable_grows(model, random):
    main, initializer = model.graph(), model.graph()
    initializer.op("ASSIGN_VARIABLE", [handle(initializer), initializer.constant([7], "float32")])
    main.op("CALL_ONCE", [], init_subgraph_index=1)
    resource = handle(main)
    parts = [read(main, resource, [1], signature=[-1]), main.input([2])]
    main.outputs = [main.op("CONCATENATION", parts, main.tensor([3], signature=[-1]), axis=0)]
    main.op("ASSIGN_VARIABLE", [resource, main.outputs[0]])
    ours, inputs = request(model.to_bytes()), floats(random, 3, 2)
    results = [ours.infer([x])[0] for x in inputs]
    assert results[-1].tolist() == [7, *inputs.ravel()]


def test_a_loop_carries_a_resource(model, random):
    main, condition, body = model.graph(), model.graph(), model.graph()
    for graph in (condition, body):
        graph.input([], "int32"), graph.input([], "resource"), graph.input([2])
    limit = condition.constant(3, "int32")
    condition.outputs = [
        condition.op("LESS", [condition.inputs[0], limit], condition.tensor([], "bool"))
    ]
    count, resource, x = body.inputs
    body.op("ASSIGN_VARIABLE", [resource, add(body, read(body, resource), x)])
    body.outputs = [add(body, count, body.constant(1, "int32")), resource, x]

    operands = [main.constant(0, "int32"), handle(main), main.input([2])]
    main.op("ASSIGN_VARIABLE", operands[1:])
    results = [main.tensor(tensor.shape, tensor.dtype) for tensor in operands]
    main.op("WHILE", operands, *results, cond_subgraph_index=1, body_subgraph_index=2)
    main.outputs = [read(main, results[1])]
    x = floats(random, 2)
    np.testing.assert_allclose(request(model.to_bytes()).infer([x])[0], 4 * x, 1e-6)


def composites(depth, calls_itself=False):
    """Each graph calls the next twice, and the last doubles its input."""
    model = Model()
    for level in range(depth + 1):
        graph = model.graph()
        y = x = graph.input([2])
        for _ in range(2 * (level < depth)):
            y = graph.op("STABLEHLO_COMPOSITE", [y], graph.tensor([2]))
        graph.outputs = [y if level < depth else add(graph, x, x)]
    tables = model.to_schema()
    for level, graph in enumerate(tables.subgraphs[:-1]):
        for operator in graph.operators:
            operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
            callee = level if calls_itself else level + 1
            operator.builtinOptions2 = schema.StableHLOCompositeOptionsT("test.f", callee, [0])
    return tflite.serialize(tables)


def test_a_composite_is_its_decomposition():
    assert request(composites(2)).infer([np.float32([1, -2])])[0].tolist() == [16, -32]
    with pytest.raises(native.FerruleError, match="32 times its size"):
        request(composites(16))
    with pytest.raises(native.FerruleError, match="call themselves"):
        request(composites(1, calls_itself=True))


@pytest.mark.parametrize("quantized", [False, True])
def test_basic_lstm(model, random, quantized):
    graph = model.graph()

    def encoded(dtype, scale, zero_point=0):
        rule = Quantization(scale, zero_point)
        return {"dtype": dtype, "quantization": rule} if quantized else {"dtype": "float32"}

    def values(dtype, *shape):
        return steps(random, *shape, dtype=dtype) if quantized else floats(random, *shape)

    data, cell = encoded("uint8", 2**-7, 128), encoded("int16", 2**-11)
    inputs = [
        graph.input([2, 3], **data),
        graph.input([2, 4], **data),
        graph.constant(values("uint8", 16, 7), **encoded("uint8", 2**-7, 120)),
        graph.constant(values("int16", 16), **encoded("int32", 2**-14)),
        graph.input([2, 4], **cell),
    ]
    graph.outputs = [graph.tensor([2, 4], **data), graph.tensor([2, 4], **cell)]
    inner = [graph.tensor([2, 7], **data), graph.tensor([2, 16], **encoded("int16", 2**-12))]
    options = {"kernel_type": 1, "fused_activation_function": tflite.TANH}
    graph.op("LSTM", inputs, *graph.outputs, *inner, **options)
    run = [values("uint8", 2, 3), values("uint8", 2, 4), values("int16", 2, 4)]
    # LiteRT's 16-bit sigmoid is some 10 steps of 2^-15 off, and multiplies a cell of up to 2^15.
    assert_like_litert(model.to_bytes(), [run], 12 if quantized else 1e-5)


def test_diagonal_recurrent_weights(model, random):
    graph = model.graph()

    def constants(*shape):
        return [graph.constant(floats(random, *shape)) for _ in range(4)]

    states = [graph.tensor([2, 5], variable=True) for _ in range(2)]
    inputs = [graph.input([3, 2, 6]), *constants(5, 6), *constants(5), *[None] * 3, *constants(5)]
    graph.outputs = [graph.tensor([3, 2, 5])]
    graph.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [*inputs, None, None, *states],
        *graph.outputs,
        fused_activation_function=tflite.TANH,
        time_major=True,
        diagonal_recurrent_tensors=True,
    )
    assert_like_litert(model.to_bytes(), floats(random, 2, 1, 3, 2, 6))


def test_suppression_takes_a_box_without_area_once(model):
    """As TensorFlow does. LiteRT takes it twice."""
    graph = model.graph()
    limits = [graph.constant(3, "int32"), *(graph.constant(x, "float32") for x in (0.5, 0))]
    graph.outputs = [graph.tensor([3], "int32"), graph.tensor([], "int32")]
    inputs = [graph.input([2, 4]), graph.input([2]), *limits]
    graph.op("NON_MAX_SUPPRESSION_V4", inputs, *graph.outputs)
    boxes, scores = np.float32([[0, 0, 1, 1], [0, 0, 0, 1]]), np.float32([0.5, 0.9])
    indices, count = request(model.to_bytes()).infer([boxes, scores])
    assert (indices.tolist(), count) == ([1, 0, 0], 2)


@pytest.mark.parametrize(
    ("padding", "taps", "size", "output"),
    [(1, 2, 4, 8), (1, 2, 5, 10), (1, 2, 5, 9), (1, 3, 4, 8), (1, 3, 5, 9), (2, 3, 4, 9)],
)
def test_mediapipe_transposed_convolution(model, random, padding, taps, size, output):
    graph = model.graph()
    constants = [graph.constant(floats(random, *shape)) for shape in ([2, taps, taps, 3], [2])]
    graph.outputs = [graph.tensor([1, output, output, 2])]
    inputs, options = (
        [graph.input([1, size, size, 3]), *constants],
        struct.pack("3i", padding, 2, 2),
    )
    graph.op("Convolution2DTransposeBias", inputs, *graph.outputs, custom_options=options)
    assert_like_litert(model.to_bytes(), [[floats(random, 1, size, size, 3)]])


@pytest.mark.parametrize(("padding", "height", "width"), [(1, 4, 9), (1, 5, 7), (2, 5, 7)])
def test_mediapipe_pooling_and_unpooling(model, random, padding, height, width):
    graph = model.graph()
    rows, columns = ((height + 1) // 2, (width + 2) // 3) if padding == 1 else (2, 2)
    options = {"custom_options": struct.pack("10i", padding, 3, 2, 3, 2, *[0] * 5)}
    x = graph.input([2, height, width, 5])
    pooled = [graph.tensor([2, rows, columns, 5]) for _ in range(2)]
    graph.op("MaxPoolingWithArgmax2D", [x], *pooled, **options)
    y = graph.op("MaxUnpooling2D", pooled, graph.tensor([2, 2 * rows, 3 * columns, 5]), **options)
    graph.outputs = [*pooled, y]

    values = floats(random, *x.shape)
    left = (3 * columns - width) // 2 * (padding == 1)
    padded = np.full((2, 8, 12, 5), -np.inf, np.float32)
    padded[:, :height, left : left + width] = values
    windows = padded[:, : 2 * rows, : 3 * columns].reshape(2, rows, 2, columns, 3, 5)
    best = windows.max((2, 4), keepdims=True)
    maxima, positions, spread = request(model.to_bytes()).infer([values])
    assert np.array_equal(maxima, best.squeeze((2, 4)))
    taps = windows.transpose(0, 1, 3, 5, 2, 4).reshape(*maxima.shape, 6)
    np.testing.assert_allclose(positions, taps.argmax(-1) + 0.1, 1e-6)
    assert np.array_equal(spread, np.where(windows == best, windows, 0).reshape(y.shape))
