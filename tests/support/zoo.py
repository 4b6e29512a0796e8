"""The whole models that tests and benchmarks run, and inputs like those that they were made for."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .paths import CACHE, ROOT, SHARED
from .photos import Pixels, as_bytes, centered, photos, standardized, unit

Array = NDArray[Any]
Scaling = Callable[[Pixels], Pixels]


@dataclass(frozen=True)
class Entry:
    source: str
    precision: str
    scaling: Scaling = centered  # from pixels to the real values of the first input
    signal: Callable[[int], Array] | None = None  # or else that many of its values, for no image
    stateful: bool = False  # it has variables, or its second output is its next second input
    made: bool = False  # by keras_models, rather than published

    @property
    def name(self) -> str:
        return f"{self.source}_{self.precision}"

    @property
    def path(self) -> Path:
        folder = CACHE / "keras" if self.made else SHARED / "models/tflite"
        return folder / f"{self.name}.tflite"

    @property
    def quantized(self) -> bool:
        return self.precision not in ("f32", "f16")

    def pictures(self, height: int, width: int, count: int) -> Pixels:
        return self.scaling(photos(height, width, count))

    def inputs(self, details: list[dict[str, Any]], count: int) -> list[list[Array]]:
        """Inputs for `count` runs, given LiteRT's details of them. State starts as zeros."""
        first, *state = details
        shape, dtype, (scale, zero_point) = first["shape"], first["dtype"], first["quantization"]
        values = self.signal(count) if self.signal else self.pictures(shape[1], shape[2], count)
        if scale:
            limits = np.iinfo(dtype)
            values = np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max)
        zeros = [np.zeros(detail["shape"], detail["dtype"]) for detail in state]
        return [[np.ascontiguousarray(row, dtype).reshape(shape), *zeros] for row in values]


def _voice(samples: int) -> Array:
    """At 16 kHz: syllables of gliding harmonics over noise."""
    time = np.arange(samples) / 16000
    phase = 2 * np.pi * np.cumsum(160 + 60 * np.sin(2 * np.pi * 0.7 * time)) / 16000
    voiced = sum(np.sin(k * phase) / k * np.cos(k * time) for k in range(1, 16))
    noise = np.random.default_rng(0).standard_normal(samples)
    return np.asarray(0.2 * voiced * np.sin(2 * np.pi * 1.5 * time) ** 2 + 0.01 * noise)


def _waveforms(count: int) -> Array:
    return _voice(count * 15600).reshape(count, -1)


def _spectra(count: int, window: int = 512) -> Array:
    frames = _voice(count * window).reshape(count, window)
    return np.abs(np.fft.rfft(frames * np.hanning(window)))


def _log_spectra(frames: int, bands: int, gain: float, offset: float) -> Callable[[int], Array]:
    def signal(count: int) -> Array:
        spectra = _spectra(count * frames)[:, :bands]
        return np.asarray(gain * np.log(spectra + 0.01).reshape(count, -1) + offset)

    return signal


def _angles(count: int) -> Array:
    return np.linspace(0.1, 6.2, count)


def _grey_thumbnails(count: int) -> Array:
    return np.asarray(unit(photos(28, 28, count)).mean(axis=-1) ** 2)


@dataclass(frozen=True)
class Family:
    """The smallest member of a family of keras.applications, at its smallest input."""

    member: str
    size: int = 32
    scaling: Scaling = centered
    alpha: float | None = None


FAMILIES = {
    "keras_mobilenet": Family("MobileNet", alpha=0.25),
    "keras_mobilenet_v2": Family("MobileNetV2", alpha=0.35),
    "keras_mobilenet_v3": Family("MobileNetV3Small", scaling=as_bytes),
    "keras_efficientnet": Family("EfficientNetB0", scaling=as_bytes),
    "keras_efficientnet_v2": Family("EfficientNetV2B0", scaling=as_bytes),
    "keras_convnext": Family("ConvNeXtTiny", scaling=as_bytes),
    "keras_densenet": Family("DenseNet121"),
    "keras_inception_v3": Family("InceptionV3", 75),
    "keras_inception_resnet_v2": Family("InceptionResNetV2", 75),
    "keras_nasnet": Family("NASNetMobile"),
    "keras_resnet": Family("ResNet50"),
    "keras_resnet_v2": Family("ResNet50V2"),
    "keras_vgg16": Family("VGG16"),
    "keras_vgg19": Family("VGG19"),
    "keras_xception": Family("Xception", 71),
}

PUBLISHED = [
    Entry("deeplabv3_mnv2_dm05", "uint8"),
    Entry("dtln_1", "dynrange", signal=_spectra, stateful=True),
    Entry("dtln_1", "f32", signal=_spectra, stateful=True),
    Entry("face_detection_full_sparse", "f16"),
    Entry("face_detection_short", "f16"),
    Entry("face_landmark", "f16", unit),
    Entry("hand_landmark_lite", "f16", unit),
    Entry("hello_world", "f32", signal=_angles),
    Entry("hello_world", "int8", signal=_angles),
    Entry("micro_speech", "int8", signal=_log_spectra(49, 40, 4, 14)),
    Entry("mlperf_ad01", "f32", signal=_log_spectra(5, 128, 8, -15)),
    Entry("mlperf_kws", "dynrange", signal=_log_spectra(49, 10, 2, 0)),
    Entry("mlperf_resnet8", "f32", as_bytes),
    Entry("mlperf_resnet8", "int8", as_bytes),
    Entry("mlperf_vww", "int8", unit),
    Entry("mnist_lstm", "f32", signal=_grey_thumbnails, stateful=True),
    Entry("mnist_lstm", "int8", signal=_grey_thumbnails, stateful=True),
    Entry("mobilenet_v1_0.25_224", "f32"),
    Entry("mobilenet_v1_0.25_224", "uint8"),
    Entry("mobilenet_v2_1.0_224", "int8"),
    Entry("mobilenet_v2_1.0_224", "uint8"),
    Entry("movenet_lightning", "int8", as_bytes),
    Entry("objectron_cup_3d", "f16", unit),
    Entry("palm_detection_lite", "f16", unit),
    Entry("pose_landmark_lite", "f16", unit),
    Entry("selfie_segmentation", "f16", unit),
    Entry("ssd_mobilenet_v1_coco", "uint8"),
    Entry("ssd_mobilenet_v2_oid", "f16"),
    Entry("yamnet", "int8", signal=_waveforms),
]
TRAINED = [
    Entry("mobilenet_v2_160", "f32", made=True),
    Entry("resnet50", "f32", standardized, made=True),
    Entry("resnet50", "int8", standardized, made=True),
    Entry("resnet50_stock", "f32", standardized, made=True),
]
APPLICATIONS = [
    Entry(source, precision, family.scaling, made=True)
    for source, family in FAMILIES.items()
    for precision in ("f32", "dynrange", "int8")
]
ENTRIES = {entry.name: entry for entry in PUBLISHED + TRAINED + APPLICATIONS}


def _convert(entries: list[Entry]) -> None:
    command = [sys.executable, "-m", "tests.support.keras_models", *(e.name for e in entries)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"Could not make the Keras models:\n{result.stderr[-4000:]}")


def make(entries: Iterable[Entry]) -> None:
    """Converts those that the cache lacks. TensorFlow runs in two other processes."""
    missing = [entry for entry in entries if entry.made and not entry.path.exists()]
    if missing:
        print(f"Converting {len(missing)} Keras models into {CACHE}", file=sys.stderr)
    sources = list(dict.fromkeys(entry.source for entry in missing))
    halves = [[entry for entry in missing if entry.source in sources[i::2]] for i in range(2)]
    with ThreadPoolExecutor() as executor:
        list(executor.map(_convert, filter(None, halves)))
