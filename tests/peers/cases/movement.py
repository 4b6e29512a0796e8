"""Operators that reshape, cut, join, pad, index or make tensors."""

import math

import numpy as np

from tests.support.tflite import Quantization

from .builder import generates

USUAL = "f32 q8 qu8 q16 i32 i64"


def index_type(b):
    return b.pick("int32", "int32", "int64")


@generates(f"RESHAPE: {USUAL} bool")
def reshape(b):
    shape = b.shape(0, 5, empty=0.05)
    cut = b.between(0, len(shape))
    target = [math.prod(shape[:cut]), *[1] * b.between(0, 2), *shape[cut:][::-1]]
    if 0 not in target and b.chance():
        target[0] = -1
    if b.chance(0.1):  # as old files write a scalar's shape
        b.apply([b.data([1] * len(shape))], new_shape=[0])
    elif b.chance(0.3):
        b.apply([b.data(shape)], new_shape=target)
    else:
        b.apply([b.data(shape), b.operand(target)])


@generates(f"SQUEEZE: {USUAL} bool")
def squeeze(b):
    shape = [1 if b.chance() else n + 1 for n in b.shape(1, 5)]
    axes = [i - b.pick(0, len(shape)) for i, n in enumerate(shape) if n == 1 and b.chance(0.6)]
    b.apply([b.data(shape)], squeeze_dims=axes)


@generates(f"EXPAND_DIMS: {USUAL} bool")
def expand_dims(b):
    shape = b.shape(0, 4, empty=0.05)
    axis = b.free.integers(-len(shape) - 1, len(shape) + 1)
    b.apply([b.data(shape), b.operand(b.pick(axis, [axis]), index_type(b))])


@generates(f"SHAPE RANK: {USUAL} bool")
def shape_or_rank(b):
    dtype, code = b.pick(("int32", 2), ("int64", 4)) if b.name == "SHAPE" else ("int32", None)
    b.apply(
        [b.data(b.shape(0, 5, empty=0.1))], b.result(dtype), **({"out_type": code} if code else {})
    )


@generates(f"TRANSPOSE: {USUAL} bool", weight=2)
def transpose(b):
    shape = b.shape(1, 6, empty=0.05)
    b.apply([b.data(shape), b.operand(b.free.permutation(len(shape)) - b.pick(0, 0, len(shape)))])


@generates(f"CONCATENATION: {USUAL} u32 bool", weight=2)
def concatenation(b):
    shape = b.shape(1, 5)
    axis = b.pick(-1, b.axis(len(shape)))
    inputs = []
    for index in range(b.between(1, 5)):
        shape[axis] = 0 if index and b.chance(0.1) else b.channels()
        inputs.append(b.data(shape, -b.between(1, 4), 3, index > 0 and b.chance(0.15)))
    b.apply(inputs, axis=axis)


@generates(f"PACK: {USUAL} u32")
def pack(b):
    shape, count = b.shape(0, 4), b.between(1, 4)
    inputs = [b.data(shape, constant=index > 0 and b.chance(0.2)) for index in range(count)]
    b.apply(inputs, values_count=count, axis=b.axis(len(shape) + 1))


@generates("UNPACK: f32 q8 qu8 q16 i32 bool")
def unpack(b):
    shape = b.shape()
    axis = b.axis(len(shape))
    shape[axis] = count = b.between(1, 4)
    b.apply([b.data(shape)], *(b.result() for _ in range(count)), num=count, axis=axis)


@generates(f"SPLIT SPLIT_V: {USUAL}")
def split(b):
    shape, count = b.shape(), b.between(1, 4)
    axis = b.axis(len(shape))
    sizes = [b.size()] * count if b.name == "SPLIT" else b.free.integers(0, 7, count).tolist()
    sizes[0] = max(sizes[0], 1)
    shape[axis] = sum(sizes)
    if b.name == "SPLIT":
        inputs = [b.operand(axis), b.data(shape)]
    else:
        if b.chance():
            sizes[b.axis(count)] = -1
        inputs = [b.data(shape), b.operand(sizes, index_type(b)), b.operand(axis)]
    b.apply(inputs, *(b.result() for _ in sizes), num_splits=count)


@generates(f"SLICE: {USUAL} u32 bool")
def slice_(b):
    shape, dtype = b.shape(1, 5), index_type(b)
    begin = b.free.integers(0, shape)
    size = b.free.integers(int(b.chance(0.9)), shape - begin + 1)
    size[[b.chance(0.3) for _ in shape]] = -1
    b.apply([b.data(shape), b.operand(begin, dtype), b.operand(size, dtype)])


@generates(f"STRIDED_SLICE: {USUAL} u32 bool", weight=3)
def strided_slice(b):
    shape = [n + 2 for n in b.shape(1, 4)]
    kinds = [b.pick("range", "range", "range", "shrink_axis") for _ in shape]
    dims = list(shape)
    if b.chance(0.2):
        start = b.between(0, len(shape) - 1)
        end = b.between(start + 1, len(shape))
        kinds[start:end], dims[start:end] = ["ellipsis"], [1]
    if b.chance(0.2):
        at = b.between(0, len(kinds))
        kinds[at:at], dims[at:at] = ["new_axis"], [1]
    masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    rows = []
    for i, (kind, n) in enumerate(zip(kinds, dims, strict=True)):
        if kind == "range":
            stride = b.pick(1, 1, 1, 2, 3, -1, -2)
            ends = [b.free.integers(0, 2), b.free.integers(2, 9)][:: np.sign(stride)]
            ends = [at - n if b.chance(0.2) else at for at in ends]
            rows.append([*ends, stride])
            masks["begin"] |= b.chance(0.3) << i
            masks["end"] |= b.chance(0.3) << i
        else:
            at = b.free.integers(-3, 3) if kind == "shrink_axis" else 0
            rows.append([at, at + 1, 1])
            masks[kind] |= 1 << i
    options = {f"{kind}_mask": mask for kind, mask in masks.items()}
    if set(kinds) == {"range"} and b.chance(0.15):  # the ends are lengths
        rows = [[b.free.integers(0, 2), b.free.integers(1, 3), 1] for _ in rows]
        options = {"offset": True}
    elif kinds[-1] == "range" and len(rows) > 1 and b.chance(0.2):  # the last axis is left out
        rows.pop()
        options = {name: mask & ~(1 << len(rows)) for name, mask in options.items()}
    b.apply([b.data(shape), *map(b.operand, zip(*rows, strict=True))], **options)


@generates(f"PAD PADV2 MIRROR_PAD: {USUAL} bool", weight=2)
def pad(b):
    shape = b.shape(1, 5)
    amounts = b.free.integers(0, 4, (len(shape), 2)) * [[b.chance(0.7)] for _ in shape]
    options = {}
    if b.name == "MIRROR_PAD":
        options["mode"] = b.pick(0, 1)
        amounts = np.minimum(amounts, np.array(shape)[:, None] - 1 + options["mode"])
    inputs = [b.data(shape), b.operand(amounts, index_type(b))]
    if b.name == "PADV2":
        inputs.append(b.data(b.pick([], [1]), constant=b.constant_operands))
    b.apply(inputs, **options)


@generates(f"TILE: {USUAL} bool")
def tile(b):
    shape = b.shape()
    multiples = b.free.integers(int(b.chance(0.9)), 4, len(shape))
    b.apply([b.data(shape), b.operand(multiples, index_type(b))])


@generates(f"BROADCAST_TO: {USUAL} u32 bool")
def broadcast_to(b):
    shape = b.shape(1, 6)
    b.apply([b.data(b.narrowed(shape)), b.operand(shape, index_type(b))])


@generates("BROADCAST_ARGS: i32 i64")
def broadcast_args(b):
    shape = b.shape(1, 6)
    b.apply([b.typed(b.narrowed(shape) or [1]), b.operand(b.narrowed(shape) or [1], b.dtype)])


@generates(f"REVERSE_V2: {USUAL} bool")
def reverse(b):
    shape = b.shape(1, 5)
    first = b.between(0, len(shape) - 1)
    axes = np.arange(first, b.between(first + 1, len(shape))) - b.pick(0, len(shape))
    b.apply([b.data(shape), b.operand(axes)])


@generates("REVERSE_SEQUENCE: f32 u8 i16 i32 i64")
def reverse_sequence(b):
    shape = b.shape(2, 4)
    sequence, batch = b.structure.permutation(len(shape))[:2].tolist()
    lengths = b.operand(b.free.integers(0, shape[sequence] + 1, shape[batch]), index_type(b))
    b.apply([b.data(shape), lengths], seq_dim=sequence, batch_dim=batch)


@generates("SPACE_TO_DEPTH DEPTH_TO_SPACE: f32 q8 qu8 i32 i64")
def space_and_depth(b):
    block = b.between(1, 3)
    factors = [1, block, block, 1] if b.name == "SPACE_TO_DEPTH" else [1, 1, 1, block * block]
    b.apply([b.data(np.multiply(b.shape(4, 4), factors))], block_size=block)


@generates(f"SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND: {USUAL}")
def space_and_batch(b):
    shape = np.array(b.shape(3, 4))
    blocks = b.structure.integers(1, 4, len(shape) - 2)
    margins = b.free.integers(0, 3, (len(blocks), 2))
    if b.name == "SPACE_TO_BATCH_ND":
        shape[1:-1] = (shape[1:-1] + 4) * blocks - margins.sum(axis=1)
    else:
        shape[0] *= blocks.prod()
        shape[1:-1] += 4
    b.apply([b.data(shape), b.operand(blocks), b.operand(margins)])


@generates(f"GATHER: {USUAL} bool", weight=2)
def gather(b):
    shape = b.shape()
    axis = b.axis(len(shape))
    batch_dims = b.between(0, axis % len(shape)) if b.chance(0.3) else 0
    picked = shape[:batch_dims] + [b.between(1, 4) for _ in range(b.between(0, 2))]
    x = b.data(shape, constant=not b.constant_operands and b.chance())
    indices = b.operand(b.free.integers(0, shape[axis], picked), b.pick("int32", "int64", "int16"))
    b.apply([x, indices], axis=axis, batch_dims=batch_dims)


def _coordinates(b, shape):
    """Gives indices into the leading axes of a shape, and the shape of what they select."""
    depth, outer = b.between(1, len(shape)), [b.between(1, 4) for _ in range(b.between(1, 2))]
    return b.free.integers(0, shape[:depth], (*outer, depth)), outer + shape[depth:]


@generates(f"GATHER_ND: {USUAL} bool")
def gather_nd(b):
    shape = b.shape()
    b.apply(
        [b.data(shape), b.operand(_coordinates(b, shape)[0], b.pick("int32", "int64", "int16"))]
    )


@generates("SCATTER_ND: f32 i8 u8 i32 i64 bool")
def scatter_nd(b):
    shape = b.shape()
    indices, updates = _coordinates(b, shape)
    b.apply([b.operand(indices), b.data(updates, -0.7, 0.7), b.operand(shape)])


@generates("SPARSE_TO_DENSE: f32 i8 u8 i32 i64")
def sparse_to_dense(b):
    shape, dtype = b.shape(), index_type(b)
    places = np.sort(b.free.permutation(math.prod(shape))[: b.between(1, 6)])
    indices = np.stack(np.unravel_index(places, shape), -1)
    indices = indices[:, 0] if len(shape) == 1 and b.chance() else indices
    values = b.data(b.pick([], [len(places)]))
    inputs = [b.operand(indices, dtype), b.operand(shape, dtype), values, b.data([])]
    b.apply(inputs, validate_indices=b.chance())


@generates("DYNAMIC_UPDATE_SLICE: f32 q8 i16 i32 i64 bool")
def dynamic_update_slice(b):
    shape = b.shape()
    update = [min(n, b.between(1, 6)) for n in shape]
    starts = b.operand(b.free.integers(-2, 6, len(shape)), index_type(b))
    b.apply([b.data(shape), b.data(update), starts])


@generates("EMBEDDING_LOOKUP: f32 dyn8 dyn4 q8 qu8 i32")
def embedding_lookup(b):
    shape = [b.between(1, 20), *[b.between(1, 3)] * b.pick(0, 0, 1), 2 * b.channels()]
    ids = b.given(b.source(False).integers(0, shape[0], b.size(1, 9), np.int32))
    table = b.weights(shape, fan_in=1) if b.mode.startswith("dyn") else b.data(shape, constant=True)
    b.apply([ids, table])


@generates("EMBEDDING_LOOKUP_SPARSE: f32")
def embedding_lookup_sparse(b):
    rows, count, words = b.between(1, 5), b.size(1, 8), b.between(1, 9)
    places = np.sort(b.source(False).permutation(rows * 8)[:count])
    ids = b.given(b.source(False).integers(0, words, count, np.int32))
    indices = b.given(np.stack([places // 8, places % 8], -1).astype(np.int32))
    table = b.data([words, b.channels()], constant=True)
    b.apply(
        [ids, indices, b.operand([rows, 8]), b.data([count], 0.5, 2), table],
        combiner=b.between(0, 2),
    )


@generates("HASHTABLE_LOOKUP: f32 i32")
def hashtable_lookup(b):
    keys = np.sort(b.structure.permutation(12)[: b.between(1, 8)])
    wanted = b.given(b.source(False).integers(-1, 13, b.size(1, 9), np.int32))
    b.apply(
        [wanted, b.operand(keys), b.data([len(keys), b.channels()])], b.result(), b.result("uint8")
    )


@generates("ONE_HOT: f32 i8 u8 i32 i64 bool")
def one_hot(b):
    shape, depth = b.shape(0, 3), b.free.integers(1, 8)
    indices = b.given(np.asarray(b.source(False).integers(-1, 9, shape), index_type(b)))
    on, off = (b.data([], low, low + 3, b.constant_operands) for low in (1, -3))
    b.apply([indices, b.operand(depth), on, off], axis=b.between(-1, len(shape)))


@generates("FILL: f32 q8 q16 i32 i64 bool")
def fill(b):
    dims = b.free.integers(int(b.chance(0.9)), 6, b.between(0, 4))
    b.apply([b.operand(dims, index_type(b)), b.data([])])


@generates("RANGE: f32 i32 i64")
def range_(b):
    start, delta = b.values([]), b.pick(1, 2, -3, 0.25 if b.mode == "f32" else 5)
    limit = start + delta * b.source(False).uniform(0, 12)
    b.apply([b.typed(start), b.typed(limit), b.operand(delta, b.dtype)])


@generates("MATRIX_DIAG MATRIX_SET_DIAG: f32 i8 u8 i16 i32 i64")
def diagonal(b):
    shape = b.shape(2, 4)
    matrix = [b.data(shape)] if b.name == "MATRIX_SET_DIAG" else []
    b.apply([*matrix, b.data([*shape[:-2], min(shape[-2:])])])


@generates("DENSIFY: f32 i8", weight=3)
def densify(b):
    shape = [b.pick(1, 2, 3, 4, 6, 8) for _ in range(b.between(1, 4))]
    dense = b.densified(b.values(shape, constant=True))
    b.op("CONCATENATION", [dense, b.data(shape)], axis=0)
    for tensor in b.graph.tensors if b.mode == "i8" else ():
        tensor.quantization = Quantization(0.5)
