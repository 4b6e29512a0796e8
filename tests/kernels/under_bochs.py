"""Runs the compiled AVX-512 and VNNI code on an emulated processor: a share of the kernel tests,
and small models, whose outputs must be those that AVX2 gives here."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.paths import BUILD, ROOT, SHARED

MODELS = ["mlperf_vww_int8", "mobilenet_v1_0.25_224_uint8", "face_detection_short_f16"]
ISAS = ["avx512", "avx512vnni"]
FLOAT_TOLERANCE = 1e-5
TOOL = BUILD / "ferrule"


def prepare_model(folder: Path, name: str, model: Path) -> list[str]:
    """Puts a model, an input and the expected outputs in the folder. Gives the guest's commands."""
    (folder / name).symlink_to(model)
    (port,) = json.loads(subprocess.check_output([TOOL, "info", "--json", model]))["inputs"]
    pixels = np.random.default_rng(0).integers(0, 256, port["default_shape"])
    values = pixels / 128 - 1 if port["type"] == "float32" else pixels
    np.save(folder / f"{name}.npy", values.astype(port["type"]))

    def arguments(isa: str) -> str:
        return f"run {name} --input {name}.npy --isa {isa} --output-dir out/{name}/{isa}"

    subprocess.check_output([TOOL, *arguments("avx2").split()], cwd=folder)
    return [f"ferrule {arguments(isa)} >/dev/null" for isa in ISAS]


def outputs_agree(folder: Path, name: str) -> bool:
    agree = True
    for path in sorted((folder / "out" / name / "avx2").iterdir()):
        expected = np.load(path)
        for isa in ISAS:
            difference = np.load(path.parents[1] / isa / path.name).astype(float) - expected
            if expected.dtype == np.float32:
                error, bound = (
                    np.linalg.norm(difference) / np.linalg.norm(expected),
                    FLOAT_TOLERANCE,
                )
            else:
                error, bound = np.abs(difference).max(), 1  # softmax sums in another order
            print(f"{name}, output {path.stem}, {isa}: error {error:.2g}, at most {bound}")
            agree &= bool(error <= bound)
    return agree


def main(percent: int = 25) -> int:
    job = ["grep -q avx512_vnni /proc/cpuinfo"]
    names = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in MODELS:
            model = SHARED / "models" / "tflite" / f"{name}.tflite"
            if model.exists():
                job += prepare_model(folder, name, model)
                names.append(name)
            else:
                print(f"skipped: there is no {model}")
        job.append(f"KERNEL_TEST_ISA=avx512 KERNEL_TEST_PERCENT={percent} kernels_test")
        (folder / "job").write_text("\n".join(job) + "\n")
        guest = subprocess.run([ROOT / "tools/run-in-bochs", folder, TOOL, BUILD / "kernels_test"])
        agreements = [outputs_agree(folder, name) for name in names]
    return guest.returncode or not all(agreements)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
