"""Where the build, the shared material and the made models are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FERRULE_BUILD", ROOT / "build")).resolve()
SHARED = Path(os.environ.get("FERRULE_SHARED", ROOT.parent / "shared")).resolve()
CACHE = Path(os.environ.get("FERRULE_CACHE", ROOT / ".cache")).resolve()
