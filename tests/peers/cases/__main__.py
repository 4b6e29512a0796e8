"""Writes the differential test's models to a folder, to seed a fuzzer or to look into a failure."""

import argparse
from pathlib import Path

from . import GENERATORS, Case

parser = argparse.ArgumentParser(prog="python -m tests.peers.cases", description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("ids", nargs="*", help="such as CONV_2D-q8-5; by default, all")
parser.add_argument("--seeds", type=int, default=3, help="for each operator and mode")
parser.add_argument("--max-bytes", type=int, help="leave out larger models")
arguments = parser.parse_args()

ids = arguments.ids or [
    f"{name}-{mode}-{seed}"
    for name, generator in GENERATORS.items()
    for mode in generator.modes
    for seed in range(arguments.seeds * generator.weight)
]
arguments.folder.mkdir(parents=True, exist_ok=True)
for name, mode, seed in (text.split("-") for text in ids):
    case = Case(name, mode, int(seed))
    if arguments.max_bytes is None or len(case.data) <= arguments.max_bytes:
        (arguments.folder / f"{case.id}.tflite").write_bytes(case.data)
