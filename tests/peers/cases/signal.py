"""The Fourier transform, and the operators that turn scored boxes into detections."""

import numpy as np
from flatbuffers import flexbuffers

from . import quantize
from .builder import generates


@generates("RFFT2D: f32", weight=2)
def rfft2d(b):
    lengths = [2 ** b.free.integers(0, 4), 2 ** b.free.integers(1, 8)]
    sizes = [b.pick(n, n, b.size(1, 40)) for n in lengths]  # it pads or crops to the lengths
    b.apply([b.data(b.shape(1, 3)[:-1] + sizes), b.operand(lengths)], b.result("complex64"))


@generates("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5: f32", weight=2)
def non_max_suppression(b):
    count = b.size(1, 40)
    corners = b.values([count, 2], 0, 1)
    boxes = np.concatenate([corners, corners + b.values([count, 2], -0.2, 0.8)], axis=1)
    inputs = [b.typed(boxes), b.data([count], 0, 1), b.operand(b.free.integers(1, 12))]
    inputs += [
        b.operand(b.free.uniform(*bounds), "float32") for bounds in [(0.1, 0.7), (-0.2, 0.6)]
    ]
    outputs = [b.result("int32"), b.result("int32")]
    if b.name.endswith("V5"):
        inputs.append(b.operand(b.pick(0, 0.3, 0.5), "float32"))
        outputs.insert(1, b.result())
    b.apply(inputs, *outputs)


@generates("TFLite_Detection_PostProcess: f32 qu8", weight=3)
def detection(b):
    count, classes, regular = b.between(60, 120), b.between(1, 5), b.chance()
    options = {
        # Few enough that every row is filled: LiteRT leaves the others unwritten.
        "max_detections": b.between(1, 5),
        "max_classes_per_detection": 1 if regular else b.between(1, min(classes, 2)),
        "num_classes": classes,
        "nms_score_threshold": b.pick(0.0, 0.2, 0.98 if regular else 0.4),
        "nms_iou_threshold": b.pick(0.3, 0.6),
        **dict(
            zip(("y_scale", "x_scale", "h_scale", "w_scale"), (10.0, 8.0, 5.0, 4.0), strict=True)
        ),
    }
    if regular:
        options |= {"use_regular_nms": True, "detections_per_class": b.between(1, 4)}
    arrays = [
        b.values([1, count, 4 if b.quantized else b.pick(4, 4, 6)], -2, 2),
        b.values([1, count, classes + b.pick(0, 1)], 0, 1),
        np.concatenate([b.values([count, 2], *r, True) for r in [(0, 1), (0.1, 0.5)]], axis=1),
    ]
    inputs = []
    for index, values in enumerate(arrays):
        rule = (
            quantize.covering(*[(-2, 2), (0, 1), (0, 1)][index], "uint8") if b.quantized else None
        )
        stored = quantize.to_steps(values, rule, "uint8") if rule else values
        inputs.append(b.given(stored, index == 2, quantization=rule))
    outputs = (b.result("float32") for _ in range(4))
    b.apply(inputs, *outputs, custom_options=bytes(flexbuffers.Dumps(options)))
