"""Small random networks, made of the patterns that a compiler fuses."""

from dataclasses import dataclass

import numpy as np

from tests.support import tflite
from tests.support.tflite import SAME, VALID

from .builder import generates


@dataclass
class Map:
    """An NHWC tensor."""

    tensor: tflite.Tensor
    channels: int


def constant(b, values):
    return b.given(np.asarray(values, np.int32), constant=True)


def conv(b, x, channels=None, size=1, stride=1, padding=SAME, depthwise=False):
    channels = x.channels if depthwise else channels or b.channels()
    options = {"padding": padding, "stride_h": stride, "stride_w": stride, **b.activation()}
    if depthwise:
        weights, options["depth_multiplier"] = b.weights([1, size, size, channels], axis=3), 1
    else:
        weights = b.weights([channels, size, size, x.channels])
    if weights in b.weight_axes:
        b.weight_axes[weights] = 3 * depthwise
    inputs = [x.tensor, weights, b.bias(x.tensor, weights, channels)]
    return Map(b.op("DEPTHWISE_" * depthwise + "CONV_2D", inputs, **options), channels)


def combine(b, name, x, other):
    options = b.activation() | ({} if name == "MUL" else {"pot_scale_int16": False})
    return Map(b.op(name, [x.tensor, other][:: b.pick(1, -1)], **options), x.channels)


def pool(b, x, name=None, size=2, stride=2, padding=SAME):
    options = {"filter_height": size, "filter_width": size, "stride_h": stride, "stride_w": stride}
    name = name or b.pick("MAX_POOL_2D", "AVERAGE_POOL_2D")
    return Map(b.op(name, [x.tensor], padding=padding, **options), x.channels)


def any_conv(b, x):
    return conv(b, x, size=b.pick(1, 3, 3, 5), stride=b.pick(1, 1, 2), depthwise=b.chance(0.4))


def activation(b, x):
    name = b.pick("RELU", "RELU6", "LEAKY_RELU", "PRELU", "LOGISTIC", "TANH", "HARD_SWISH", "swish")
    if name == "swish" or (name == "HARD_SWISH" and b.mode == "q16"):
        return combine(b, "MUL", x, b.op("LOGISTIC", [x.tensor]))
    slopes = [b.data([1, 1, x.channels], -0.5, 1, True)] if name == "PRELU" else []
    options = {"alpha": 0.2} if name == "LEAKY_RELU" else {}
    return Map(b.op(name, [x.tensor, *slopes], **options), x.channels)


def conv_and_activation(b, x):
    return activation(b, any_conv(b, x))


def padded_window(b, x):
    margins = [[0, 0], *(b.pick([1, 1], [0, 2], [2, 1], [3, 3]) for _ in "hw"), [0, 0]]
    x = Map(b.op("PAD", [x.tensor, constant(b, margins)]), x.channels)
    padding, stride = b.pick(VALID, VALID, SAME), b.pick(1, 2)
    if b.chance(0.3):
        return pool(b, x, None, 3, stride, padding)
    return conv(b, x, None, 3, stride, padding, depthwise=b.chance())


def inverted_residual(b, x):
    y = conv(b, conv(b, x, min(x.channels * b.pick(2, 6), 96)), size=b.pick(3, 5), depthwise=True)
    return combine(b, "ADD", conv(b, y, x.channels), x.tensor)


def bottleneck(b, x):
    stride, channels = b.pick(1, 2), b.channels()
    y = conv(b, conv(b, conv(b, x), size=3, stride=stride), channels)
    return combine(b, "ADD", y, conv(b, x, channels, stride=stride).tensor)


def blaze_block(b, x):
    stride, extra = b.pick(1, 2), b.pick(0, 3, 8)
    y = conv(b, conv(b, x, size=3, stride=stride, depthwise=True), x.channels + extra)
    shortcut = pool(b, x, "MAX_POOL_2D").tensor if stride == 2 else x.tensor
    if extra:
        shortcut = b.op("PAD", [shortcut, constant(b, [[0, 0]] * 3 + [[0, extra]])])
    return activation(b, combine(b, "ADD", y, shortcut))


def squeeze_and_excite(b, x):
    mean = Map(b.op("MEAN", [x.tensor, constant(b, [1, 2])], keep_dims=True), x.channels)
    return combine(b, "MUL", x, b.op("LOGISTIC", [conv(b, conv(b, mean), x.channels).tensor]))


def scale_and_shift(b, x):
    for name in ("MUL", b.pick("ADD", "SUB")):
        x = combine(b, name, x, b.data(b.pick([x.channels], []), 0.4, 1.4, True))
    return x


def branches(b, x):
    parts = [conv(b, x, size=b.pick(1, 3)) for _ in range(b.between(1, 3))] + [x] * b.chance()
    joined = b.op("CONCATENATION", [part.tensor for part in parts], axis=3)
    return Map(joined, sum(part.channels for part in parts))


def split_and_gate(b, x):
    half = b.channels()
    y = conv(b, x, 2 * half)
    left, right = b.op("SPLIT", [constant(b, 3), y.tensor], b.result(), b.result(), num_splits=2)
    return combine(b, b.pick("ADD", "MUL"), Map(left, half), right)


def upsample(b, x):
    size = constant(b, [b.between(4, 20), b.between(4, 20)])
    y = Map(b.op("RESIZE_BILINEAR", [x.tensor, size], half_pixel_centers=b.chance()), x.channels)
    return conv(b, y)


def head(b, x):
    classes, mean = (
        b.channels(),
        b.op("MEAN", [x.tensor, constant(b, [1, 2])], keep_dims=b.chance()),
    )
    weights = b.weights([classes, x.channels])
    y = b.op("FULLY_CONNECTED", [mean, weights, b.bias(mean, weights, classes)], **b.activation())
    if b.chance():
        b.op("SOFTMAX", [y], beta=1.0)


BLOCKS = (
    *(any_conv, conv_and_activation, padded_window, inverted_residual) * 2,
    *(activation, pool, bottleneck, blaze_block, squeeze_and_excite, scale_and_shift),
    *(branches, split_and_gate, upsample),
)


@generates("convolutional: f32 f16 dyn8 q8 qu8 q16", weight=5)
def convolutional(b):
    b.compound = True
    channels, largest = b.pick(3, b.channels()), b.pick(8, 20, 48)
    shape = [b.pick(1, 1, b.size(1, 3)), b.size(1, largest), b.size(1, largest), channels]
    x = Map(b.data(shape), channels)
    for _ in range(b.between(2, 4)):
        x = b.pick(*BLOCKS)(b, x)
        if b.chance(0.15):
            b.graph.outputs.append(x.tensor)
    if b.chance(0.3):
        head(b, x)
    # A tensor in the middle of a chain that the host also wants must survive fusion.
    inner = b.pick(*(op.outputs[0] for op in b.graph.operators if op.name != "DEQUANTIZE"))
    if b.chance(0.3) and inner not in b.graph.outputs:
        b.graph.outputs.append(inner)


@generates("attention: f32 f16 dyn8", weight=2)
def attention(b):
    """A transformer's block, with the shape arithmetic that a dynamic length brings."""
    b.compound = True
    heads, depth = b.between(1, 3), b.pick(4, 8, 11)
    width = heads * depth
    x = b.data([1, b.size(1, 20), width], -1.5, 1.5)

    def dense(x, inputs=width, outputs=width):
        weights = b.weights([outputs, inputs])
        return b.op(
            "FULLY_CONNECTED", [x, weights, b.bias(x, weights, outputs)], keep_num_dims=True
        )

    def apart(x):
        x = b.op("RESHAPE", [x, constant(b, [1, -1, heads, depth])])
        return b.op("TRANSPOSE", [x, constant(b, [0, 2, 1, 3])])

    def plain(name, *inputs):
        return b.op(name, inputs, fused_activation_function=0)

    query, key, value = (apart(dense(x)) for _ in range(3))
    scores = plain(
        "MUL", b.op("BATCH_MATMUL", [query, key], adj_y=True), b.typed(depth**-0.5, True)
    )
    mixed = b.op("BATCH_MATMUL", [b.op("SOFTMAX", [scores], beta=1.0), value], adj_y=False)
    mixed = b.op("TRANSPOSE", [mixed, constant(b, [0, 2, 1, 3])])
    mixed = b.op("RESHAPE", [mixed, b.op("SHAPE", [x], b.result("int32"), out_type=2)])
    y = plain("ADD", dense(mixed), x)
    mean = b.op("MEAN", [y, constant(b, [-1])], keep_dims=True)
    variance = b.op(
        "MEAN", [b.op("SQUARED_DIFFERENCE", [y, mean]), constant(b, [-1])], keep_dims=True
    )
    y = plain(
        "MUL", plain("SUB", y, mean), b.op("RSQRT", [plain("ADD", variance, b.typed(0.01, True))])
    )
    dense(b.op("GELU", [dense(y, outputs=2 * width)], approximate=b.chance()), inputs=2 * width)


@generates("tangled: f32 q8 i32", weight=4)
def tangled(b):
    """Cheap operators over any earlier tensors, so that views, lifetimes and aliases cross."""
    b.compound = True
    side = b.between(2, 9)
    tensors = [b.data([b.size(1, 3), side, side], -1, 1)]
    tensors.append(b.data(tensors[0].shape, -1, 1))
    for _ in range(b.between(3, 10)):
        x, y = b.pick(*tensors[-3:]), b.pick(*tensors)
        match b.between(0, 6):
            case 0 | 1:
                z = combine(b, b.pick("ADD", "SUB", "MUL"), Map(x, side), y).tensor
            case 2:
                z = b.op("TRANSPOSE", [x, constant(b, [0, 2, 1])])
            case 3:
                flat = b.op("RESHAPE", [x, constant(b, [-1])])
                z = b.op("RESHAPE", [flat, constant(b, [-1, side, side])])
            case 4:
                joined = b.op("CONCATENATION", [x, y], axis=(axis := b.between(1, 2)))
                begin = np.eye(3)[axis] * b.between(0, side)
                z = b.op("SLICE", [joined, constant(b, begin), constant(b, [-1, side, side])])
            case 5:
                peak = b.op("REDUCE_MAX", [x, constant(b, [b.between(0, 2)])], keep_dims=True)
                z = b.op("MINIMUM", [y, peak])
            case _:
                z = b.op("ABS", [x])
        tensors.append(z)
        if b.chance(0.2):
            b.graph.outputs.append(z)
