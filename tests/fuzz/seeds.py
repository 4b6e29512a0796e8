"""Writes the fuzzer's first inputs: `python -m tests.fuzz.seeds DIRECTORY`."""

import random
import sys
import zlib
from pathlib import Path

import flatbuffers
import numpy as np

from tests.peers.cases import GENERATORS, Case
from tests.support.make_models import SETS, Network

MOST_BYTES = 8000  # larger files take longer, and spread the changes over more weights


def with_every_field(model):
    """A field that is left out for having its default value could never be changed."""
    if model.data_beyond or model.files:
        return model.to_bytes()
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    builder.Finish(model.to_schema().Pack(builder), b"TFL3")
    return bytes(builder.Output())


class Wide(Network):
    """Float weights are repeated from a few, so that a small file reaches the large kernels."""

    def parameters(self, shape, axis, gain=1.4):
        if self.dtype != "float32":
            return super().parameters(shape, axis, gain)
        graph = self.graph
        row = graph.constant(self.random.standard_normal(shape[-1]), "float32")
        weights = graph.op(
            "BROADCAST_TO", [row, graph.constant(shape, "int32")], graph.tensor(shape)
        )
        return [weights, graph.constant(np.zeros(shape[axis]), "float32")]


def wide_models():
    for size in (4, 9, 18):
        net = Wide("float32", (1, size, size + 1, 16))
        yield f"winograd-{size}", net.giving(net.conv(net.input, 24, 3))
        net = Wide("float32", (1, size, 3, 128))
        yield f"pointwise-{size}", net.giving(net.conv(net.input, 128, 1))
        for dtype in ("float32", "int8"):
            net = Wide(dtype, (1, size, size + 1, 8))
            inner = net.conv(net.depthwise(net.conv(net.input, 40, 1)), 8, 1, relu=False)
            yield f"chain-{dtype}-{size}", net.giving(net.combine("ADD", net.input, inner))


def models():
    yield from wide_models()
    for name, generator in GENERATORS.items():
        for mode in generator.modes:
            for seed in range(generator.weight):
                case = Case(name, mode, seed + zlib.crc32(mode.encode()) % 4)
                yield case.id, case.model
    for name, build in SETS["small"].items():
        if name not in ("wide", "huge_conv", "nested_too_deep"):
            yield name, build()


def main(directory):
    Path(directory).mkdir(parents=True, exist_ok=True)
    for name, model in models():
        if len(data := with_every_field(model)) <= MOST_BYTES:
            choices = random.Random(name).randbytes(5) + bytes(4)  # see exercise.h
            Path(directory, name).write_bytes(data + choices)


if __name__ == "__main__":
    main(*sys.argv[1:])
