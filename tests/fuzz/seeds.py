"""Writes the fuzzer's first inputs: `python -m tests.fuzz.seeds DIRECTORY`."""

import random
import sys
import zlib
from pathlib import Path

import flatbuffers

from tests.peers.cases import GENERATORS, Case
from tests.support.make_models import SETS

MOST_BYTES = 8000  # larger files take longer, and spread the changes over more weights


def with_every_field(model):
    """A field that is left out for having its default value could never be changed."""
    if model.data_beyond or model.files:
        return model.to_bytes()
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    builder.Finish(model.to_schema().Pack(builder), b"TFL3")
    return bytes(builder.Output())


def models():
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
