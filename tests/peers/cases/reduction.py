"""Operators that reduce, scan, rank or normalise along axes."""

import numpy as np

from .builder import generates


@generates(
    """
    MEAN SUM REDUCE_MAX REDUCE_MIN: f32 q8 qu8 q16 i32 i64
    REDUCE_PROD: f32 q8 q16 i32 i64
    REDUCE_ANY REDUCE_ALL: bool
""",
    weight=2,
)
def reduce(b):
    shape = b.shape(1, 5, empty=0.05 * (b.name == "SUM" and not b.quantized))
    axes = b.free.integers(-len(shape), len(shape), b.between(0, len(shape)))
    if b.chance(0.3):
        shape, axes = [b.size(1, 2), b.size(1, 9), b.size(1, 9), b.channels()], [1, 2]
    values = b.values(shape)
    if b.name == "REDUCE_PROD":  # few and small factors
        values = (
            b.values(np.minimum(shape, 2), -0.3, 0.3)
            if b.dtype != "float32"
            else b.values(np.minimum(shape, 3), 0.7, 1.3)
        )
    elif b.mode == "bool":
        values = (b.values(shape, 0, 1, dtype="float32") < 0.1) == (b.name == "REDUCE_ANY")
    axes = axes[0] if len(axes) == 1 and b.chance() else axes
    b.apply([b.typed(values), b.operand(axes)], keep_dims=b.chance())


def with_ties(b, shape):
    values = b.values(shape)
    return b.typed(np.rint(values) if b.chance() else values)


@generates("ARG_MAX ARG_MIN: f32 q8 qu8 i32 bool")
def arg_extreme(b):
    shape = b.shape(1, 5)
    axis = b.operand(b.pick([b.axis(len(shape))], -1), b.pick("int32", "int64"))
    dtype, code = b.pick(("int32", 2), ("int64", 4))
    b.apply([with_ties(b, shape), axis], b.result(dtype), output_type=code)


@generates("TOPK_V2: f32 q8 qu8 q16 i32 i64")
def top_k(b):
    shape = b.shape()
    k = b.operand(b.free.integers(1, shape[-1] + 1), b.pick("int32", "int32", "int16"))
    b.apply([with_ties(b, shape), k], b.result(), b.result(b.pick("int32", "int32", "int16")))


@generates("CUMSUM: f32 i32 i64")
def cumsum(b):
    shape = b.shape()
    axis = b.operand(b.axis(len(shape)))
    b.apply([b.data(shape), axis], exclusive=b.chance(), reverse=b.chance())


@generates(
    """
    SOFTMAX: f32 q8 qu8 q16
    LOG_SOFTMAX L2_NORMALIZATION: f32 q8 qu8
""",
    weight=2,
)
def normalize(b):
    reach = b.pick(1, 5, 12, 12 if b.quantized else 200)
    shape = b.shape()
    shape[-1] *= b.pick(1, 1, 15)
    options = {
        "SOFTMAX": {"beta": b.pick(1.0, 1.0, 0.5, 2.0)},
        "L2_NORMALIZATION": {"fused_activation_function": 0},
    }
    b.apply([b.data(shape, -reach, reach)], **options.get(b.name, {}))


@generates("SEGMENT_SUM: f32 i32")
def segment_sum(b):
    shape = b.shape()
    steps = b.free.integers(0, 2, shape[0])
    b.apply([b.data(shape), b.operand(np.cumsum(steps) - steps[0])])


@generates("""
    UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD: f32 i32
    UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN: f32 i32
""")
def unsorted_segments(b):
    shape, count = b.shape(1, 3), b.between(1, 6)
    ids = b.free.integers(-1, count, shape[: b.between(1, max(len(shape) - 1, 1))])
    b.apply([b.data(shape, -0.2, 0.2), b.operand(ids), b.operand(b.pick(count, [count]))])


@generates("UNIQUE: f32 i8 i16 i32 i64 u8")
def unique(b):
    dtype, code = b.pick(("int32", 2), ("int64", 4))
    b.apply([with_ties(b, [b.size(1, 40)])], b.result(), b.result(dtype), idx_out_type=code)


@generates("WHERE: bool f32 i8 i32 i64 u8 u32")
def where(b):
    shape = b.shape()
    values = b.values(shape) * (b.values(shape, 0, 1, dtype="float32") < b.pick(0, 0.3, 0.3, 0.9))
    b.apply([b.typed(values)], b.result("int64"))
