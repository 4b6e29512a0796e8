"""Convolutions, matrix products, pooling and resizing."""

import struct

import numpy as np

from tests.support import tflite
from tests.support.tflite import SAME, VALID

from .builder import generates


def window(b, axes="hw", dilated=True):
    """Gives a kernel's sizes, sizes of an input that it fits, and the options for it."""
    usual = b.chance(0.6)  # square, as in most models, where the fast paths are
    draws = [
        (b.pick(1, 1, 3, 3, 5), b.pick(1, 1, 2), 1)
        if usual
        else (b.between(1, 4), b.between(1, 3), b.between(1, 3) if dilated else 1)
        for _ in axes
    ]
    options, kernel, sizes = {"padding": b.pick(SAME, VALID)}, [], []
    for axis, (size, stride, dilation) in zip(
        axes, draws[:1] * len(axes) if usual else draws, strict=True
    ):
        options[f"stride_{axis}"] = stride
        if dilated:
            options[f"dilation_{axis}_factor"] = dilation
        least = (size - 1) * dilation + 1 if options["padding"] == VALID else 1
        kernel.append(size)
        sizes.append(b.size(least, least + (12 if len(axes) == 2 else 3)))
    return kernel, sizes, options


def batch(b):
    return b.size(1, 3) if b.chance(0.3) else 1


def _finish(b):
    """The options for what follows the sums: the type of a 16x8 bias, and the activation."""
    if b.mode == "q16" and b.chance(0.3):
        b.bias_type = "int32"
        return {"quantized_bias_type": tflite.type_code("int32"), **b.activation()}
    return b.activation()


@generates("CONV_2D: f32 f16 sparse dyn8 dyn4 q8 q4 qu8 q16", weight=4)
def conv(b):
    kernel, sizes, options = window(b)
    groups = b.pick(2, 3) if b.chance(0.15) and b.mode in ("f32", "q8", "q16") else 1
    inputs, outputs = b.channels(), b.channels() * groups
    x = b.data([batch(b), *sizes, inputs * groups], b.pick(-3, 0))
    weights = b.weights([outputs, *kernel, inputs])
    b.apply([x, weights, b.bias(x, weights, outputs)], **options, **_finish(b))


@generates("DEPTHWISE_CONV_2D: f32 f16 dyn8 q8 q4 qu8 q16", weight=4)
def depthwise(b):
    kernel, sizes, options = window(b)
    channels, multiplier = b.channels(), b.pick(1, 1, 1, 2, 3, 8)
    x = b.data([batch(b), *sizes, channels])
    weights = b.weights([1, *kernel, channels * multiplier], axis=3)
    if b.mode == "dyn8":
        b.weight_axes[weights] = 3
    bias = b.bias(x, weights, channels * multiplier)
    b.apply([x, weights, bias], depth_multiplier=multiplier, **options, **b.activation())


def _transposed(b, axes, dilated):
    """Gives a kernel, the input's and the output's sizes, and options."""
    kernel, outputs, options = window(b, axes, dilated)
    inputs = []
    for axis, size, output in zip(axes, kernel, outputs, strict=True):
        span = (
            (size - 1) * options.get(f"dilation_{axis}_factor", 1) * (options["padding"] == VALID)
        )
        inputs.append(-(-(output - span) // options[f"stride_{axis}"]))
    return kernel, inputs, outputs, options


@generates("TRANSPOSE_CONV: f32 f16 dyn8 q8 qu8 q16", weight=3)
def transpose_conv(b):
    kernel, sizes, output_sizes, options = _transposed(b, "hw", dilated=False)
    count, inputs, outputs = batch(b), b.channels(), b.channels()
    x, weights = b.data([count, *sizes, inputs]), b.weights([outputs, *kernel, inputs])
    bias = [b.bias(x, weights, outputs)] if b.chance(0.7) else []
    shape = b.operand([count, *output_sizes, outputs])
    b.apply([shape, weights, x, *bias], **options, **_finish(b))


@generates("CONV_3D: f32", weight=2)
def conv_3d(b):
    kernel, sizes, options = window(b, "dhw")
    inputs, outputs = b.between(1, 9), b.channels()
    x, weights = b.data([batch(b), *sizes, inputs]), b.weights([*kernel, inputs, outputs], 4)
    bias = [b.bias(x, weights, outputs)] if b.chance(0.7) else []
    b.apply([x, weights, *bias], **options, **b.activation())


@generates("CONV_3D_TRANSPOSE: f32", weight=2)
def conv_3d_transpose(b):
    kernel, sizes, output_sizes, options = _transposed(b, "dhw", dilated=True)
    count, inputs, outputs = batch(b), b.between(1, 9), b.between(1, 9)
    x, weights = b.data([count, *sizes, inputs]), b.weights([*kernel, outputs, inputs], 3)
    bias = [b.bias(x, weights, outputs)] if b.chance(0.7) else []
    shape = b.operand([count, *output_sizes, outputs])
    b.apply([shape, weights, x, *bias], **options, **b.activation())


@generates("FULLY_CONNECTED: f32 f16 sparse dyn8 dyn4 q8 q4 qu8 q16", weight=4)
def fully_connected(b):
    inputs, outputs, keep = b.channels() * b.pick(1, 1, 6), b.channels(), b.chance()
    inputs += inputs % 2 * b.mode.endswith("4")
    shape = [*b.shape(1, 4)[:-1], inputs]
    if not keep and inputs % 2 == 0 and b.chance(0.3):
        shape[-1:] = 2, inputs // 2
    x = b.data(shape)
    if b.mode == "sparse" and b.chance():
        weights = _sparse_matrix(b, outputs, inputs)
    elif b.mode == "dyn4" and b.chance(0.3):
        weights = _blockwise(b, x, outputs)
    else:
        weights = b.weights([outputs, inputs])
    bias = b.pick([], [None]) if b.chance(0.25) else [b.bias(x, weights, outputs)]
    options = {"keep_num_dims": keep, "asymmetric_quantize_inputs": b.chance()}
    b.apply([x, weights, *bias], **options, **_finish(b))


def _sparse_matrix(b, rows, columns):
    """Weights that go to the operator with no DENSIFY, in the layouts that LiteRT takes."""
    width = 4 if columns % 4 == 0 and b.chance() else 1
    kept = b.source(True).random((rows, columns // width)) < 0.4
    kept[0, 0] = True
    values = b.values([rows, columns], -0.5, 0.5, True) * kept.repeat(width, axis=1)
    layout = (
        tflite.Sparsity([False, True, False], {1: 4})
        if width == 4
        else tflite.Sparsity([False, True])
    )
    return b.graph.constant(values, sparsity=layout)


def _blockwise(b, x, outputs):
    """Reshapes `x` to whole blocks, and gives int4 weights with a scale for each block."""
    size, blocks = b.pick(32, 64), b.between(1, 3)
    b.feeds[x] = b.values([b.size(), size * blocks])
    x.shape = b.feeds[x].shape
    # Powers of two, since XNNPACK rounds the scales to bfloat16.
    scales = b.graph.constant(2.0 ** b.structure.integers(-7, -4, (outputs, blocks)), "float16")
    steps = b.source(True).integers(-8, 8, (outputs, size * blocks))
    rule = tflite.BlockQuantization(scales, size)
    return b.graph.constant(steps, "int4", quantization=rule)


@generates("BATCH_MATMUL: f32 f16 dyn8 q8 q16", weight=3)
def batch_matmul(b):
    rows, depth, columns = b.size(1, 20), b.channels(), b.channels()
    adj_x, adj_y, batches = b.chance(0.3), b.chance(0.3), b.shape(1, 4)[:-1]
    left = b.narrowed(batches) + [rows, depth][:: -1 if adj_x else 1]
    right = b.narrowed(batches) + [depth, columns][:: -1 if adj_y else 1]
    x = b.data(left)
    if b.mode == "dyn8":
        y = b.weights(right, fan_in=depth, per_channel=False)
    else:
        y = b.data(right, -1, 1, b.maybe_constant())
    b.apply([x, y], adj_x=adj_x, adj_y=adj_y, asymmetric_quantize_inputs=b.chance())


@generates(
    """
    AVERAGE_POOL_2D MAX_POOL_2D: f32 q8 qu8 q16
    L2_POOL_2D: f32
""",
    weight=3,
)
def pool(b):
    kernel, sizes, options = window(b, dilated=False)
    if b.chance(0.15):
        kernel, options["padding"] = sizes, VALID
    x = b.data([batch(b), *sizes, b.channels()], -3, 8)
    b.apply([x], filter_height=kernel[0], filter_width=kernel[1], **options, **b.activation())


@generates("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR: f32 q8 qu8 q16", weight=3)
def resize(b):
    shape = [batch(b), b.size(1, 9), b.size(1, 9), b.channels()]
    size = [2 * n for n in shape[1:3]] if b.chance(0.3) else b.free.integers(1, 20, 2)
    # XNNPACK takes no run-time size, and the built-in int8 kernel keeps only 10 bits of a weight.
    b.coarse |= b.name == "RESIZE_BILINEAR" and not b.constant_operands
    align, half = b.pick((False, False), (True, False), (False, True))
    b.apply([b.data(shape), b.operand(size)], align_corners=align, half_pixel_centers=half)


@generates("LOCAL_RESPONSE_NORMALIZATION: f32")
def local_response(b):
    options = {"radius": b.between(0, 5), "bias": b.pick(1.0, 2.0), "alpha": b.pick(1e-4, 0.3)}
    b.apply([b.data(b.shape(4, 4))], beta=b.pick(0.5, 0.75, 1.0), **options)


# LiteRT runs MediaPipe's operators only in XNNPACK, which takes their shapes from the file. Their
# options are C structs, in which SAME is 1 and VALID is 2.


@generates("Convolution2DTransposeBias: f32 f16", weight=2)
def transpose_conv_bias(b):
    stride, padding = b.pick(1, 2, 2, 3), b.pick(1, 2)
    size = stride + b.pick(0, 0, 1, 2)
    shape, outputs = [1, b.between(1, 9), b.between(1, 9), b.channels()], b.channels()
    # Under SAME, MediaPipe and XNNPACK agree on the size only if the kernel is the stride.
    size = stride if padding == 1 else size
    sizes = [stride * (n - 1) + size for n in shape[1:3]]
    x = b.data(shape)
    inputs = [
        x,
        b.data([outputs, size, size, shape[3]], -0.5, 0.5, True),
        b.data([outputs], constant=True),
    ]
    options = struct.pack("<3i", padding, stride, stride)
    b.apply(inputs, b.result(shape=[1, *sizes, outputs]), custom_options=options)


@generates("MaxPoolingWithArgmax2D MaxUnpooling2D: f32")
def pool_and_unpool(b):
    """XNNPACK and MediaPipe encode the positions differently, so only unpooling shows them."""
    height, width = b.pick((2, 2), (2, 2), (3, 3), (2, 3))
    small = [b.between(1, 2), b.between(1, 6), b.between(1, 6), b.channels()]
    large = (np.array(small) * [1, height, width, 1]).tolist()
    options = struct.pack("<10i", 2, width, height, width, height, 0, 0, 0, 0, 0)
    results = [b.result(shape=small), b.result(shape=small)]
    b.op("MaxPoolingWithArgmax2D", [b.data(large)], *results, custom_options=options)
    if b.name == "MaxUnpooling2D":
        results[0] = b.data(small)
    else:
        b.graph.outputs.append(results[0])
    b.op("MaxUnpooling2D", results, b.result(shape=large), custom_options=options)
