"""Operators that carry state in variable tensors, from step to step and from run to run."""

import numpy as np

from tests.support import tflite
from tests.support.tflite import Quantization

from . import quantize
from .builder import generates


def _matrix(b, rows, columns):
    return b.weights([rows, columns], per_channel=False)


def _vector(b, size, low=-1, high=1):
    return b.data([size], low, high, constant=True)


def _state(b, *shape, **fields):
    return b.graph.tensor(shape, variable=True, **fields)


def _sequence(b, batch, features):
    """Gives the shape of the operator's input, and the options that say how it is laid out."""
    if "SEQUENCE" not in b.name:
        return [batch, features], {}
    # In dynamic range, LiteRT runs a time-major bidirectional RNN's sequence many times over.
    time_major = b.chance() and (b.name, b.mode) != ("BIDIRECTIONAL_SEQUENCE_RNN", "dyn8")
    return [*[b.between(1, 6), batch][:: 1 if time_major else -1], features], {
        "time_major": time_major
    }


def _common_options(b):
    activation = b.pick(tflite.TANH, tflite.TANH, tflite.TANH, tflite.RELU, tflite.RELU6)
    return {"fused_activation_function": activation, "asymmetric_quantize_inputs": b.chance()}


def _both_ways(b, inputs, options):
    # LiteRT merges a batch-major LSTM's outputs wrongly.
    merge = b.chance() and (options["time_major"] or b.name.endswith("RNN"))
    b.apply(inputs, *(b.result() for _ in range(2 - merge)), merge_outputs=merge, **options)


@generates("RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN: f32 dyn8", weight=2)
def rnn(b):
    batch, features = b.between(1, 3), b.channels()
    shape, options = _sequence(b, batch, features)
    options |= _common_options(b)

    def cell(units):
        weights = _matrix(b, units, features), _matrix(b, units, units)
        return [*weights, _vector(b, units), _state(b, batch, units)]

    units = [b.channels(), b.channels()]
    inputs = [b.data(shape, -1, 1), *cell(units[0])]
    if not b.name.startswith("BI"):
        b.apply(inputs, **options)
        return
    inputs += cell(units[1])
    auxiliary = [None] * 3
    if b.chance(0.4):
        # With no weights, the second input feeds the backward cell (in LiteRT, if time-major).
        bare = b.chance() and options["time_major"]
        weights = [None if bare else _matrix(b, n, features) for n in units]
        auxiliary = [b.data(shape, -1, 1), *weights]
    _both_ways(b, inputs + auxiliary, options)


def _lstm_weights(b, features, cells, outputs, coupled, peepholes, projected):
    """The 17 inputs of one direction."""

    def gates(make, count=4):
        return [None if coupled and not gate else make() for gate in range(count)]

    return [
        *gates(lambda: _matrix(b, cells, features)),
        *gates(lambda: _matrix(b, cells, outputs)),
        *gates(lambda: b.weights([cells], fan_in=8, per_channel=False) if peepholes else None, 3),
        *gates(lambda: _vector(b, cells)),
        _matrix(b, outputs, cells) if projected else None,
        _vector(b, outputs) if projected and b.chance() else None,
    ]


def _basic_lstm(b, batch, features, cells):
    """The oldest form, with one matrix for all gates."""
    weights, bias = _matrix(b, 4 * cells, features + cells), _vector(b, 4 * cells)
    states = _state(b, batch, cells), _state(b, batch, cells)
    inputs = [b.data([batch, features]), states[0], weights, bias, states[1]]
    outputs = (b.result() for _ in range(4))
    b.apply(inputs, *outputs, kernel_type=1, fused_activation_function=tflite.TANH)


@generates(
    """
    LSTM UNIDIRECTIONAL_SEQUENCE_LSTM: f32 dyn8 q8
    BIDIRECTIONAL_SEQUENCE_LSTM: f32 dyn8
""",
    weight=3,
)
def lstm(b):
    batch, features, cells = b.between(1, 3), b.channels(), b.channels() + 3
    if (b.name, b.mode) == ("LSTM", "f32") and b.chance(0.2):
        _basic_lstm(b, batch, features, cells)
        return
    coupled, peepholes, projected = b.chance(0.3), b.chance(0.3), b.chance(0.3)
    # LiteRT overruns its scratch memory if a projection widens the output.
    outputs = min(b.channels(), cells) if projected else cells
    if b.quantized and peepholes:  # LiteRT applies these to as many cells as there are outputs
        outputs = cells
    shape, options = _sequence(b, batch, features)
    options |= _common_options(b)
    options |= {"cell_clip": b.pick(0.0, 0.8, 10.0), "proj_clip": b.pick(0.0, 0.0, 0.6)}

    def weights():
        return _lstm_weights(b, features, cells, outputs, coupled, peepholes, projected)

    def states():
        return [_state(b, batch, outputs), _state(b, batch, cells)]

    x = b.data(shape, -1, 1)
    if b.name.startswith("BI"):
        auxiliary = [None] * 9
        if b.chance(0.3):
            gates = [
                None if coupled and not i % 4 else _matrix(b, cells, features) for i in range(8)
            ]
            auxiliary = [b.data(shape, -1, 1), *gates]
        _both_ways(b, [x, *weights(), *weights(), *states(), *states(), *auxiliary], options)
        return
    inputs = [x, *weights(), *states()]
    if "SEQUENCE" in b.name and b.mode == "f32" and not projected and b.chance(0.3):
        options["diagonal_recurrent_tensors"] = True
        inputs[5:9] = [matrix and _vector(b, cells) for matrix in inputs[5:9]]
    if b.chance(0.3):
        inputs += [None if coupled and not i else _vector(b, cells, 0.2, 0.8) for i in range(4)]
    elif b.chance():
        inputs += [None] * 4
    b.apply(inputs, **options)
    if b.quantized:
        _plan_integer_lstm(b, b.graph.operators[-1])


def _symmetric(tensors, dtype):
    return {
        tensor: (dtype, Quantization(np.abs(tensor.data).max() / np.iinfo(dtype).max))
        for tensor in filter(None, tensors)
    }


def _plan_integer_lstm(b, op):
    """int8 inputs, outputs and matrices, and an int16 cell."""
    inputs = op.inputs + [None] * (24 - len(op.inputs))
    x, projection, norms = inputs[0], inputs[16], inputs[20:24]
    hidden = Quantization(1 / 120, b.between(-5, 5))
    output = Quantization(1 / 60, b.between(-9, 9)) if projection else hidden
    plan = {
        x: ("int8", quantize.covering(-1, 1.3, "int8")),
        **dict.fromkeys([op.outputs[0], inputs[18]], ("int8", output)),
        inputs[19]: ("int16", Quantization(2.0 ** -b.between(10, 12))),
        **_symmetric([*inputs[1:9], projection], "int8"),
        **_symmetric([*inputs[9:12], *norms], "int16"),
    }
    scales = {tensor: rule.scale for tensor, (_, rule) in plan.items()}
    for matrix, bias, norm in zip(inputs[1:5], inputs[12:16], norms, strict=True):
        if bias:
            scale = scales[norm] / 1024 if norm else scales[matrix] * scales[x]
            plan[bias] = "int32", Quantization(scale)
    if inputs[17]:
        plan[inputs[17]] = "int32", Quantization(scales[projection] * hidden.scale)
    gates = [b.graph.tensor([0], "int16", quantization=Quantization(2**-12)) for _ in range(4)]
    op.intermediates = [*gates, b.graph.tensor([0], "int8", quantization=hidden)]
    op.options["fused_activation_function"] = tflite.TANH
    b.plan = plan


@generates("SVDF: f32 dyn8 q8", weight=2)
def svdf(b):
    batch, features, units = b.between(1, 3), b.channels(), b.between(1, 9)
    rank, memory = b.between(1, 3), b.between(1, 6)
    x, state = b.data([batch, features], -1, 1), _state(b, batch, memory * units * rank)
    feature, time = _matrix(b, units * rank, features), _matrix(b, units * rank, memory)
    bias = _vector(b, units) if b.chance(0.7) else None
    activation = tflite.RELU if b.quantized else b.pick(tflite.NONE, tflite.RELU)
    options = {"fused_activation_function": activation, "asymmetric_quantize_inputs": b.chance()}
    y = b.apply([x, feature, time, bias, state], rank=rank, **options)
    if b.quantized:
        b.plan = {
            x: ("int8", quantize.covering(-1, 1.3, "int8")),
            y: ("int8", quantize.covering(-b.pick(0, 3), 3, "int8")),
            **_symmetric([feature], "int8"),
            **dict.fromkeys([state, time], ("int16", Quantization(2**-10))),
            **({bias: ("int32", Quantization(2**-20))} if bias else {}),
        }
