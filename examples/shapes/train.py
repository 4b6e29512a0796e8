"""Makes the demo: draws shapes, trains a small convolutional network on them, and writes it as
shapes.tflite, with its scaling and labels as metadata, beside a picture of each shape.

Run it with `make demo-model`.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tests.support import tflite

Array = NDArray[np.float32]
Classes = NDArray[np.int64]

FOLDER = Path(__file__).parent
SIZE = 39  # three strides of 2 leave no pixel over
MEAN = STD = 127.5
CHANNELS = (3, 16, 32, 32)
TAPS, STRIDE = 3, 2
EXAMPLES, HELD_OUT, BATCH, STEPS, LEARNING_RATE = 12_000, 1_000, 32, 3_000, 0.006


def polygon(radii: list[float], corners: int) -> NDArray[np.complex128]:
    return np.resize(radii, corners) * np.exp(2j * np.pi * np.arange(corners) / corners)


ARM = np.array([0.95 - 0.25j, 0.95 + 0.25j, 0.25 + 0.25j])
OUTLINES = {
    "circle": polygon([0.9], 64),
    "cross": np.concatenate([ARM * 1j**turn for turn in range(4)]),
    "square": polygon([1], 4),
    "star": polygon([1, 0.42], 10),
    "triangle": polygon([1], 3),
}


def draw(shape: str, side: int, random: np.random.Generator) -> Image.Image:
    """The shape in a dark colour on a light one, in any size, place and direction."""
    ink, paper = (tuple(random.integers(*span, 3).tolist()) for span in [(0, 160), (160, 256)])
    radius = random.uniform(0.27, 0.46)
    centre = complex(*random.uniform(radius, 1 - radius, 2))
    points = 3 * side * (centre + radius * np.exp(2j * np.pi * random.random()) * OUTLINES[shape])
    image = Image.new("RGB", (3 * side, 3 * side), paper)
    ImageDraw.Draw(image).polygon([(p.real, p.imag) for p in points], ink)
    return image.resize((side, side), Image.Resampling.BILINEAR)


def examples(count: int, random: np.random.Generator) -> tuple[Array, Classes]:
    classes = random.integers(0, len(OUTLINES), count)
    names = list(OUTLINES)
    pixels = np.array([draw(names[index], SIZE, random) for index in classes], np.float32)
    return (pixels - np.float32(MEAN)) / np.float32(STD), classes


def patches(images: Array) -> Array:
    """[image, y, x, tap and channel]: what each output of a convolution sees."""
    windows = sliding_window_view(images, (TAPS, TAPS), (1, 2))[:, ::STRIDE, ::STRIDE]
    return windows.transpose(0, 1, 2, 4, 5, 3).reshape(*windows.shape[:3], -1)


def scatter_patches(gradient: Array) -> Array:
    """The gradient of `patches`."""
    count, side = gradient.shape[:2]
    taps = gradient.reshape(count, side, side, TAPS, TAPS, -1)
    reach = STRIDE * (side - 1) + 1
    images = np.zeros((count, reach + TAPS - 1, reach + TAPS - 1, taps.shape[-1]), np.float32)
    for y, x in np.ndindex(TAPS, TAPS):
        images[:, y : y + reach : STRIDE, x : x + reach : STRIDE] += taps[:, :, :, y, x]
    return images


def rows(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


@dataclass
class Layer:
    weights: Array  # [output, input]
    bias: Array

    def __call__(self, x: Array) -> Array:
        return (rows(x) @ self.weights.T + self.bias).reshape(*x.shape[:-1], -1)

    def gradients(self, x: Array, slope: Array) -> list[Array]:
        return [rows(slope).T @ rows(x), rows(slope).sum(axis=0)]


class Network:
    """Convolutions with ReLU, the mean over the image, and a fully connected layer."""

    def __init__(self, random: np.random.Generator) -> None:
        def layer(inputs: int, outputs: int) -> Layer:
            weights = random.normal(0, np.sqrt(2 / inputs), (outputs, inputs))
            return Layer(weights.astype(np.float32), np.zeros(outputs, np.float32))

        self.convolutions = [layer(TAPS**2 * a, b) for a, b in itertools.pairwise(CHANNELS)]
        self.head = layer(CHANNELS[-1], len(OUTLINES))
        layers = [*self.convolutions, self.head]
        self.parameters = [array for each in layers for array in (each.weights, each.bias)]

    def forward(self, x: Array) -> tuple[Array, list[tuple[Array, Array]]]:
        """Gives the logits, and each convolution's patches and output."""
        trace = []
        for convolution in self.convolutions:
            seen = patches(x)
            x = np.maximum(convolution(seen), 0)
            trace.append((seen, x))
        return self.head(x.mean(axis=(1, 2))), trace

    def gradients(self, images: Array, classes: Classes) -> list[Array]:
        """Those of the cross-entropy, in the order of `parameters`."""
        logits, trace = self.forward(images)
        slope = np.exp(logits - logits.max(axis=1, keepdims=True))
        slope /= slope.sum(axis=1, keepdims=True)
        slope[np.arange(len(classes)), classes] -= 1

        features = trace[-1][1]
        gradients = self.head.gradients(features.mean(axis=(1, 2)), slope)
        slope = (slope @ self.head.weights)[:, None, None] / features.shape[1] ** 2
        for convolution, (seen, output) in zip(self.convolutions[::-1], trace[::-1], strict=True):
            slope = slope * (output > 0)
            gradients = convolution.gradients(seen, slope) + gradients
            if convolution is not self.convolutions[0]:
                slope = scatter_patches((rows(slope) @ convolution.weights).reshape(seen.shape))
        return gradients


def train(network: Network, images: Array, classes: Classes, random: np.random.Generator) -> None:
    """Adam, with a rate that warms up and then falls to zero."""
    means = [np.zeros_like(parameter) for parameter in network.parameters]
    squares = [np.zeros_like(parameter) for parameter in network.parameters]
    for step in range(STEPS):
        chosen = random.integers(0, len(images), BATCH)
        gradients = network.gradients(images[chosen], classes[chosen])
        rate = LEARNING_RATE * min(step / 100, 1 - step / STEPS)
        for parameter, gradient, mean, square in zip(
            network.parameters, gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-6)


def to_tflite(network: Network) -> bytes:
    model = tflite.Model(
        metadata=tflite.image_metadata([MEAN], [STD], "labels.txt"),
        files={"labels.txt": "".join(f"{name}\n" for name in OUTLINES).encode()},
    )
    graph = model.graph()
    x, side = graph.input((1, SIZE, SIZE, 3), name="image"), SIZE
    for index, convolution in enumerate(network.convolutions):
        outputs, side = len(convolution.bias), (side - TAPS) // STRIDE + 1
        weights = graph.constant(convolution.weights.reshape(outputs, TAPS, TAPS, -1))
        x = graph.op(
            "CONV_2D",
            [x, weights, graph.constant(convolution.bias)],
            graph.tensor((1, side, side, outputs), name=f"convolution{index}"),
            padding=tflite.VALID,
            stride_h=STRIDE,
            stride_w=STRIDE,
            fused_activation_function=tflite.RELU,
        )
    axes = graph.constant([1, 2], np.int32)
    x = graph.op("MEAN", [x, axes], graph.tensor((1, CHANNELS[-1]), name="mean"), keep_dims=False)
    head = [x, graph.constant(network.head.weights), graph.constant(network.head.bias)]
    x = graph.op("FULLY_CONNECTED", head, graph.tensor((1, len(OUTLINES)), name="logits"))
    graph.outputs = [graph.op("SOFTMAX", [x], graph.tensor(x.shape, name="scores"), beta=1.0)]
    return model.to_bytes()


def main() -> None:
    random = np.random.default_rng(0)
    network = Network(random)
    train(network, *examples(EXAMPLES, random), random)
    images, classes = examples(HELD_OUT, random)
    accuracy = np.mean(network.forward(images)[0].argmax(axis=1) == classes)
    print(f"{accuracy:.1%} right on {HELD_OUT} new drawings")

    (FOLDER / "shapes.tflite").write_bytes(to_tflite(network))
    (FOLDER / "pictures").mkdir(exist_ok=True)
    for shape, extension in zip(OUTLINES, itertools.cycle(["jpg", "png"])):
        draw(shape, 128, random).save(FOLDER / "pictures" / f"{shape}.{extension}")


if __name__ == "__main__":
    main()
