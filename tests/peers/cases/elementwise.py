"""Operators that work element by element."""

import numpy as np

from tests.support.tflite import Quantization

from . import quantize
from .builder import PLAIN_MODES, generates

RANGES = {"LOG": (0.05, 8), "SQRT": (0, 8), "RSQRT": (0.5, 8), "EXP": (-3, 2)}
HALVES = ("FLOOR", "CEIL", "ROUND", "SIGN")


@generates("""
    ABS: f32 q8 q16 i32
    NEG: f32 i32 i64
    SIGN: f32 i32
    FLOOR CEIL ROUND SIN COS SQUARE: f32
    SQRT RSQRT EXP LOG: f32 q8 q16
    ELU: f32 q8
    HARD_SWISH RELU_N1_TO_1 RELU_0_TO_1: f32 q8 qu8
    GELU RELU RELU6 LEAKY_RELU LOGISTIC TANH: f32 q8 qu8 q16
    LOGICAL_NOT: bool
    ZEROS_LIKE: f32 i32 i64
""")
def unary(b):
    reach = b.pick(1, 4, 8, 8 if b.quantized else 100)
    values = b.values(b.shape(0, 5, empty=0.05), *RANGES.get(b.name, (-reach, reach)))
    if b.name in HALVES:
        values = np.where(values > 0, np.rint(values * 2) / 2, np.fix(values * 4) / 4)
    options = {
        "GELU": {"approximate": b.chance()},
        "LEAKY_RELU": {"alpha": b.pick(0.01, 0.2, 0.7, 1.5, 0.2 if b.quantized else -0.5)},
    }
    b.apply([b.typed(values)], **options.get(b.name, {}))


def broadcast_shapes(b, count=2, rank=5):
    shape = b.shape(0, rank, empty=0.05)
    return [b.narrowed(shape) if b.chance(0.4) else shape for _ in range(count)]


@generates(
    """
    ADD: f32 f16 q8 qu8 q16 i32 i64
    SUB: f32 f16 q8 qu8 q16 i32 i64
    MUL: f32 f16 q8 qu8 q16 i16 i32 i64 u32 c64
""",
    weight=2,
)
@generates("""
    DIV: f32 q8 qu8 q16 i32
    FLOOR_DIV: f32 i8 i16 i32
    FLOOR_MOD: f32 i8 i16 i32 i64
    POW: f32 i32
    ATAN2: f32
    SQUARED_DIFFERENCE: f32 q8 i32
    MAXIMUM MINIMUM: f32 q8 qu8 q16 i32 i64
    LOGICAL_AND LOGICAL_OR: bool
    BITWISE_XOR RIGHT_SHIFT: i8 i16 i32 u8 u16 u32
""")
def binary(b):
    left, right = broadcast_shapes(b, rank=5 if b.name in ("ADD", "SUB", "MUL") else 4)
    if b.name == "ATAN2":
        right = left
    constant = b.pick(0, 1, 1) if b.maybe_constant() else None
    x, y = b.values(left, constant=constant == 0), b.values(right, constant=constant == 1)
    if b.name in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        y = np.where(np.abs(y) < 1, y + 2, y)
    elif b.name == "POW":
        x, y = (np.abs(x), y) if b.mode == "f32" else (x, np.abs(y) // 6)
    elif b.name == "RIGHT_SHIFT":
        y = y // 3
    fusable = b.name in ("ADD", "SUB", "MUL", "DIV") and b.mode not in ("c64", "u32", "i16")
    options = b.activation() if fusable else {}
    if b.name in ("ADD", "SUB"):
        options["pot_scale_int16"] = b.chance()
    first = b.typed(x, constant == 0)
    twice = b.name in ("ADD", "MUL", "MAXIMUM") and constant is None and b.chance(0.1)
    b.apply([first, first if twice else b.typed(y, constant == 1)], **options)


@generates("""
    EQUAL: f32 q8 qu8 i16 i32 i64 bool
    NOT_EQUAL: f32 q8 qu8 q16 i32 i64 bool
    LESS GREATER_EQUAL: f32 q8 qu8 i16 i32 i64
    LESS_EQUAL GREATER: f32 q8 qu8 q16 i32 i64
""")
def comparison(b):
    shapes = broadcast_shapes(b, rank=4)
    if b.quantized:  # scales whose ratio is exact, so that equal values exist and stay equal
        dtype = quantize.TYPES[b.mode]
        rules = [Quantization(b.pick(0.125, 0.25), b.between(20, 100)) for _ in shapes]
        if b.mode == "q16":  # LiteRT compares the stored values
            rules = [Quantization(0.125)] * 2
        inputs = [
            b.given(quantize.to_steps(b.values(shape, -1, 1), rule, dtype), quantization=rule)
            for shape, rule in zip(shapes, rules, strict=True)
        ]
    else:
        inputs = [b.typed(np.round(1 * b.values(shape, -0.3, 0.3), 1)) for shape in shapes]
    b.apply(inputs, b.result("bool"))


@generates("SELECT SELECT_V2: f32 q8 qu8 q16 i32 i64 u32 bool")
def select(b):
    full = b.shape(1, 5 if b.name == "SELECT_V2" else 4)
    full[-1] += 1  # LiteRT does not shape an output of one element
    if b.name == "SELECT_V2":
        shapes = [full, b.narrowed(full), b.pick(full, b.narrowed(full))]
        condition, *shapes = (shapes[i] for i in b.structure.permutation(3))
    else:
        condition, shapes = b.pick(full, full[:1], []), [full, full]
    b.apply([b.given(b.values(condition, dtype="bool")), *map(b.data, shapes)])


@generates("PRELU: f32 f16 q8 qu8 q16", weight=2)
def prelu(b):
    shape = b.shape(2, 4)
    slopes = b.pick(shape[-1:], [1] * (len(shape) - 2) + shape[-1:], b.narrowed(shape) or [1])
    b.apply([b.data(shape), b.data(slopes, -1, 1.5, b.mode == "f16" or b.chance(0.8))])


@generates("ADD_N: f32 i32")
def add_n(b):
    shape = b.shape()
    b.apply([b.data(shape) for _ in range(b.between(2, 5))])


@generates("CAST: f32 i8 i16 i32 i64 u8 u16 u32 bool c64", weight=2)
def cast(b):
    target = b.pick("float16", "float32", "float64", *PLAIN_MODES.values())
    # C leaves a negative float's conversion to an unsigned type undefined.
    low = 0 if target[0] == "u" and b.mode in ("f32", "c64") else -12
    x = b.data(b.shape(0, 4, empty=0.05), low, 12)
    b.apply([x], b.result(target))


@generates("BITCAST: f32 i8 i16 i32 i64 u8 u16 u32")
def bitcast(b):
    target = np.dtype(b.pick("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"))
    ratio = target.itemsize // np.dtype(b.dtype).itemsize
    b.apply([b.data(b.shape(1, 3) + [ratio] * (ratio > 1))], b.result(target.name))


def _random_steps(b, shape, dtype, constant=False, per_channel=False):
    """A quantised tensor that covers its type's whole range."""
    limits = np.iinfo(dtype)
    steps = b.source(constant).integers(limits.min, limits.max + 1, shape).astype(dtype)
    return b.given(steps, constant, quantization=_random_rule(b, shape, dtype, per_channel))


def _random_rule(b, shape, dtype, per_channel=False):
    if per_channel:
        scales = b.structure.uniform(2, 6, shape[-1]) / np.iinfo(dtype).max
        return Quantization(scales, 0, len(shape) - 1)
    return quantize.covering(*b.structure.uniform(0.5, 4, 2) * [-1, 1], dtype)


@generates("QUANTIZE: q8 qu8 q16", weight=3)
def quantize_or_requantize(b):
    shape, target = b.shape(1, 4, empty=0.05), quantize.TYPES[b.mode]
    source = b.pick("float32", "float32", "int8", "uint8" if target != "int16" else "int16", target)
    x = b.given(b.values(shape, -5, 5)) if source == "float32" else _random_steps(b, shape, source)
    rule = _random_rule(b, shape, target, source == "float32" and shape[-1] > 0 and b.chance(0.2))
    b.apply([x], b.graph.tensor((), target, quantization=rule))


@generates("DEQUANTIZE: f16 q8 qu8 q16", weight=2)
def dequantize(b):
    shape, constant = b.shape(), b.chance(0.3)
    if b.mode == "f16":
        x = b.given(b.values(shape, constant=constant, dtype="float16"), constant)
    else:
        per_channel = b.mode == "q8" and b.chance(0.3)
        x = _random_steps(b, shape, quantize.TYPES[b.mode], constant, per_channel)
    y = b.apply([x], b.result("float32"))
    if constant:
        b.op("MUL", [y, b.given(b.values([]))], b.result("float32"), fused_activation_function=0)


@generates("FAKE_QUANT: f32")
def fake_quant(b):
    low, high = b.pick((-1.0, 1.0), (0.0, 6.0), (-2.3, 0.7), (-0.1, 2.9))
    b.apply([b.data(b.shape())], min=low, max=high, num_bits=b.pick(4, 8, 8))


@generates("BUCKETIZE: f32 i32 i64")
def bucketize(b):
    boundaries = sorted(b.structure.integers(-20, 20, b.between(1, 6)).tolist())
    values = np.rint(b.values(b.shape(), dtype="float32") * 8)
    b.apply([b.typed(values)], b.result("int32"), boundaries=boundaries)


@generates("REAL IMAG COMPLEX_ABS: c64")
def complex_part(b):
    b.apply([b.data(b.shape())], b.result("float32"))
