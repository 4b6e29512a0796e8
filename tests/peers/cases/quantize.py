"""Turns a generator's float32 model into its mode's, by TFLite's quantisation rules."""

import numpy as np

from tests.support.tflite import Quantization

TYPES = {"q8": "int8", "q4": "int8", "qu8": "uint8", "q16": "int16"}

# They only choose or move elements, so they make no error at all.
EXACT = """
    BATCH_TO_SPACE_ND BROADCAST_TO DEPTH_TO_SPACE DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP EXPAND_DIMS
    FILL GATHER GATHER_ND MAXIMUM MAX_POOL_2D MINIMUM MIRROR_PAD PACK PAD PADV2 REDUCE_MAX
    REDUCE_MIN RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE_V2 SELECT SELECT_V2 SLICE SPACE_TO_BATCH_ND
    SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TOPK_V2 TRANSPOSE UNPACK
""".split()  # noqa: SIM905
SAME_SCALE = [*EXACT, "AVERAGE_POOL_2D", "RESIZE_BILINEAR", "CONCATENATION"]

# The scale and int8 zero point that an operator's output must have.
FIXED = {
    "LOGISTIC": (1 / 256, -128),
    "SOFTMAX": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
    "LOG_SOFTMAX": (16 / 256, 127),
}


def covering(low, high, dtype):
    """The quantisation of a range, which is widened to hold zero."""
    low, high = min(low, 0.0), max(high, 0.0)
    if dtype == "int16":
        return Quantization(np.float32(max(-low, high, 0.1) / 32767))
    scale = np.float32(max(high - low, 0.1) / 255)
    return Quantization(scale, int(np.rint(np.iinfo(dtype).min - low / scale)))


def _along_axis(parameter, quantization, rank):
    parameter = np.asarray(parameter, np.float64)
    return (
        parameter.reshape([-1] + [1] * (rank - 1 - quantization.axis))
        if parameter.ndim
        else parameter
    )


def to_steps(values, quantization, dtype):
    limits = np.iinfo("int8" if dtype == "int4" else dtype)
    steps = np.rint(values / _along_axis(quantization.scale, quantization, values.ndim))
    return np.asarray(
        np.clip(steps + quantization.zero_point, limits.min, limits.max), limits.dtype
    )


def to_real(steps, quantization):
    scale = _along_axis(quantization.scale, quantization, steps.ndim)
    return np.asarray((steps.astype(np.float64) - quantization.zero_point) * scale, np.float32)


def _activations(builder, ranges, dtype):
    groups = {tensor: (tensor,) for tensor in builder.reals}
    fixed = {}
    for op in builder.graph.operators:
        rescales = op.name == "CONCATENATION" and dtype == "uint8" and builder.chance()
        if op.name in SAME_SCALE and not rescales:
            joined = tuple({t for tensor in op.inputs + op.outputs for t in groups.get(tensor, ())})
            groups |= dict.fromkeys(joined, joined)
        elif op.name in FIXED:
            scale, zero_point = FIXED[op.name]
            fixed[op.outputs[0]] = {
                "int8": Quantization(scale, zero_point),
                "uint8": Quantization(scale, zero_point + 128),
                "int16": Quantization(1 / 32768),
            }[dtype]
    chosen = {}
    for tensor, group in groups.items():
        if tensor not in chosen:
            bounds = np.array([ranges[member] for member in group])
            # Sometimes too narrow, so that results saturate.
            low, high = builder.structure.uniform(0.85, 1.15, 2) * [bounds.min(), bounds.max()]
            rule = next((fixed[t] for t in fixed if t in group), covering(low, high, dtype))
            chosen |= dict.fromkeys(group, rule)
    return chosen


def _weights(values, axis, mode):
    if mode == "qu8":
        return "uint8", covering(values.min(), values.max(), "uint8")
    dtype, largest = ("int4", 7) if mode.endswith("4") else ("int8", 127)
    others = tuple(i for i in range(values.ndim) if i != axis)
    return dtype, Quantization(np.float32(np.abs(values).max(others) / largest), 0, axis or 0)


def plan(builder, ranges):
    """Gives the type and quantisation of each tensor that the mode quantises."""
    mode, planned = builder.mode, {}
    if builder.quantized or mode.startswith("dyn"):
        for tensor, axis in builder.weight_axes.items():
            planned[tensor] = _weights(tensor.data, axis, mode)
    if builder.quantized:
        for tensor, quantization in _activations(builder, ranges, TYPES[mode]).items():
            planned[tensor] = TYPES[mode], quantization
        for tensor, (x, weights) in builder.biases.items():
            scale = np.float32(planned[x][1].scale * planned[weights][1].scale)
            planned[tensor] = builder.bias_type, Quantization(scale)
    return planned
