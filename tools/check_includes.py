"""Checks that includes point one way through the layers of src/, and that the library's clients
include nothing of it but ferrule.h."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include itself and those before it.
LAYERS = ["base", "os", "pool", "graph", "ops", "formats", "passes", "devices", "runtime", "api"]
CLIENTS = ["bindings", "cli", "compat", "examples", "include"]

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(root: Path, path: Path) -> str | None:
    """The folder of src/ that holds the file, if any does."""
    source = root / "src"
    return path.relative_to(source).parts[0] if path.is_relative_to(source) else None


def includes(root: Path, path: Path) -> Iterator[tuple[int, Path]]:
    """The files of the project that one includes, by their line."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            candidates = ((folder / match[1]).resolve() for folder in (path.parent, root / "src"))
            if target := next((file for file in candidates if file.is_file()), None):
                yield number, target


def fault(layer: str | None, target_layer: str | None) -> str | None:
    if layer is None:
        return "a client may include only ferrule.h" if target_layer else None
    if target_layer not in LAYERS[: LAYERS.index(layer) + 1]:
        return f"{layer} may not depend on {target_layer or 'what is outside src/'}"
    return None


def faults(root: Path) -> Iterator[str]:
    for folder in ["src", *CLIENTS]:
        for path in sorted((root / folder).rglob("*.[ch]")):
            name, layer = path.relative_to(root), layer_of(root, path)
            if layer is not None and layer not in LAYERS:
                yield f"{name}: it is in no known layer"
                continue
            for number, target in includes(root, path):
                if reason := fault(layer, layer_of(root, target)):
                    yield f"{name}:{number}: includes {target.name}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1])) or None)
