"""What a generator builds a model with.

A generator writes real-valued models in float32; quantize.py then gives them their mode's types.
It draws from three seeded streams. Running it again with other `sizes` or `data` streams, but the
same `structure`, gives further inputs for the same model.
"""

import itertools
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.support import tflite

# A mode is the kind of numbers that a case computes on.
REAL_MODES = {
    "f32": "float32",
    "f16": "float32, with float16 constants",
    "sparse": "float32, with sparse weights",
    "dyn8": "float32, with int8 weights (dynamic range)",
    "dyn4": "float32, with int4 weights (dynamic range)",
    "q8": "quantised int8",
    "q4": "quantised int8, with int4 weights",
    "qu8": "quantised uint8",
    "q16": "quantised int16, with int8 weights (16x8)",
}
PLAIN_MODES = {
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
    "u16": "uint16",
    "u32": "uint32",
    "bool": "bool",
    "c64": "complex64",
}
MODES = REAL_MODES | PLAIN_MODES
ACTIVATIONS = (tflite.NONE, tflite.NONE, tflite.RELU, tflite.RELU6, tflite.RELU_N1_TO_1)


@dataclass(frozen=True)
class Generator:
    name: str  # the operator that it tests, or a feature in lower case
    modes: list[str]
    build: Callable
    weight: int  # how many times the usual number of seeds it gets


GENERATORS: dict[str, Generator] = {}


def generates(table, weight=1):
    """Registers a function for each line of a table: names, a colon, and their modes."""

    def register(build):
        for line in table.strip().splitlines():
            names, modes = (part.split() for part in line.split(":"))
            for name in names:
                GENERATORS[name] = Generator(name, modes, build, weight)
        return build

    return register


class Builder:
    def __init__(self, name, mode, seed, sizes=0, data=0):
        self.name, self.mode = name, mode
        self.dtype = PLAIN_MODES.get(mode, "float32")
        self._key = [zlib.crc32(f"{name} {mode}".encode()), seed]
        self.structure = np.random.default_rng([*self._key, 0])
        self._sizes = np.random.default_rng([*self._key, 1, sizes])
        self._data = np.random.default_rng([*self._key, 2, data])
        self.constant_operands = seed % 3 != 2
        # For the values of operands, which can change from run to run unless they are constant.
        self.free = self.structure if self.constant_operands else self._data
        # Some cases have one count of channels that is large enough for blocking and threads.
        self._channel_counts = itertools.count()
        self._large_one = self.between(0, 1) if seed % 5 == 4 else None

        self.model = tflite.Model(data_beyond=seed % 7 == 6)
        self.graph = self.model.graph()
        self.feeds = {}
        self.reals = []  # tensors to quantise by their range
        self.weight_axes = {}  # the axis of each weight tensor's channels; None: one scale
        self.biases = {}  # each one's input and weights
        self.bias_type = "int64" if mode == "q16" else "int32"
        self.plan = None  # each tensor's type and quantisation, where the usual rules do not fit
        self.coarse = mode == "q16"  # LiteRT's integer kernels can be several steps off
        self.compound = False  # its result is rounded several times, so errors can pass one step
        GENERATORS[name].build(self)
        main = self.model.graphs[0]
        used = {tensor for op in main.operators for tensor in op.inputs}
        if not self.model.signatures:
            main.outputs += [
                tensor
                for op in main.operators
                for tensor in op.outputs
                if tensor not in used and tensor not in main.outputs
            ]

    @property
    def quantized(self):
        return self.mode.startswith("q")

    def pick(self, *choices):
        return choices[self.structure.integers(len(choices))]

    def chance(self, probability=0.5):
        return bool(self.structure.random() < probability)

    def between(self, low, high):
        return int(self.structure.integers(low, high + 1))

    def activation(self):
        return {"fused_activation_function": self.pick(*ACTIVATIONS)}

    def channels(self):
        """Around the widths of vectors and tiles."""
        if next(self._channel_counts) == self._large_one:
            return self.pick(64, 96, 130, 257, 520)
        return self.pick(1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 67)

    def size(self, low=1, high=5):
        """A dimension that may be resized."""
        return int(self._sizes.integers(low, high + 1))

    def shape(self, low=1, high=4, empty=0.0):
        """A shape with a rank in the range, which holds no element with the chance `empty`."""
        rank = self.between(low, high)
        dims = [self.size(1, 5 if rank < 5 else 3) for _ in range(rank - 1)] + [self.channels()]
        if self.chance(empty) and rank:
            dims[self.between(0, rank - 1)] = 0
        return dims[:rank]

    def axis(self, rank, negative=True):
        return self.between(-rank if negative else 0, rank - 1)

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        kept = shape[self.pick(0, 0, self.between(0, len(shape))) :]
        return [1 if self.chance(0.3) else n for n in kept]

    def source(self, constant):
        """The stream for the next tensor's elements."""
        if constant:
            return np.random.default_rng([*self._key, 3, len(self.graph.tensors)])
        return self._data

    def given(self, values, constant=False, **fields):
        """An input or a constant with just these values."""
        values = np.asarray(values)
        if constant:
            return self.graph.constant(values, **fields)
        tensor = self.graph.input(values.shape, values.dtype, **fields)
        self.feeds[tensor] = values
        return tensor

    def operand(self, values, dtype="int32"):
        """Such as axes or paddings, which are constant in most models."""
        return self.given(np.asarray(values, dtype), self.constant_operands)

    def values(self, shape, low=-3, high=3, constant=False, dtype=None):
        """Integers cover ten times the range."""
        rng, dtype = self.source(constant), np.dtype(dtype or self.dtype)
        values = np.asarray(rng.uniform(low, high, shape))
        if dtype.kind == "c":
            values = values + 1j * rng.uniform(low, high, shape)
        elif dtype.kind == "b":
            values = values > (low + high) / 2
        elif dtype.kind != "f":
            values = np.rint(10 * (np.abs(values) if dtype.kind == "u" else values))
        return np.asarray(values, dtype)

    def typed(self, values, constant=False):
        """A tensor of the mode's kind of numbers."""
        values = np.asarray(values, self.dtype)
        if constant and self.mode == "f16":
            halves = self.graph.constant(values, "float16")
            return self.graph.op("DEQUANTIZE", [halves], self.graph.tensor(values.shape))
        self.reals.append(self.given(values, constant))
        return self.reals[-1]

    def data(self, shape, low=-3, high=3, constant=False):
        return self.typed(self.values(shape, low, high, constant), constant)

    def maybe_constant(self):
        return self.mode == "f16" or self.chance(0.3)

    def weights(self, shape, axis=0, fan_in=None, per_channel=True):
        """Scaled so that outputs are about as large as inputs. `axis` is that of the channels."""
        constant = self.mode != "f32" or self.chance(0.85)
        fan_in = fan_in or math.prod(shape) // shape[axis]
        values = self.values(shape, -1, 1, constant) * np.float32(math.sqrt(2 / fan_in))
        gains = self.values([shape[axis]], 0.3, 1.3, constant)
        values = np.moveaxis(np.moveaxis(values, axis, -1) * gains, -1, axis)
        if self.mode == "sparse":
            return self.densified(values)
        tensor = self.typed(values, constant)
        if self.mode != "f16":
            self.weight_axes[self.reals.pop()] = axis if per_channel and self.chance(0.8) else None
        return tensor

    def bias(self, x, weights, channels):
        tensor = self.data([channels], -1, 1, self.mode != "f32" or self.chance(0.9))
        if self.mode != "f16":
            self.biases[self.reals.pop()] = x, weights
        return tensor

    def densified(self, values):
        """Drops most of the values, and stores the rest in some sparse layout."""
        rank = values.ndim
        blocks = {i: 2 for i, n in enumerate(values.shape) if n % 2 == 0 and self.chance(0.3)}
        order = [*range(rank)] if self.chance(0.7) else self.structure.permutation(rank).tolist()
        sparsity = tflite.Sparsity(
            [self.chance(0.3) for _ in range(rank - 1)] + [True] + [False] * len(blocks),
            blocks,
            [*order, *range(rank, rank + len(blocks))],
            self.pick("Int32", "Uint16", "Uint8") if values.size < 256 else "Int32",
        )
        kept = self.source(True).random(values.shape) < 0.3
        kept.flat[np.abs(values).argmax()] = True
        dtype = "float16" if values.dtype.kind == "f" and self.chance() else values.dtype
        stored = self.graph.constant(values * kept, dtype, sparsity=sparsity)
        dense = self.graph.op("DENSIFY", [stored], self.graph.tensor(values.shape, dtype))
        if dtype == values.dtype:
            return dense
        return self.graph.op("DEQUANTIZE", [dense], self.graph.tensor(values.shape))

    def result(self, dtype=None, shape=()):
        """An operator's output: of the mode's kind, or else of a fixed type. LiteRT shapes it."""
        tensor = self.graph.tensor(shape, dtype or self.dtype)
        if not dtype:
            self.reals.append(tensor)
        return tensor

    def op(self, name, inputs, *outputs, **options):
        return self.graph.op(name, inputs, *(outputs or [self.result()]), **options)

    def apply(self, inputs, *outputs, **options):
        """Adds the operator under test."""
        return self.op(self.name, inputs, *outputs, **options)
