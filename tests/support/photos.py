"""The shared photos, as model inputs."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .paths import SHARED

Pixels = NDArray[np.float32]

# Each photo's class in labels/imagenet_1001.txt.
CLASSES = {
    "macaw.jpg": 89,
    "military_uniform_grace_hopper.bmp": 653,
    "tabby_cat.bmp": 286,
    "espresso.png": 968,
    "chickadee.bmp": 20,
    "hotdog.jpg": 935,
    "dragonfly.bmp": 320,
    "tabby_cat_chelsea.png": 286,
}


@functools.cache
def _photo(name: str) -> Image.Image:
    return Image.open(SHARED / "models/images" / name).convert("RGB")


def photos(height: int, width: int, count: int = len(CLASSES)) -> Pixels:
    """RGB from 0 to 255: the whole photos in the order of CLASSES, then seeded crops of them."""
    rng = np.random.default_rng(0)
    pictures = []
    for index in range(count):
        photo = _photo(list(CLASSES)[index % len(CLASSES)])
        cut = rng.uniform(0, 0.35, 4) * (index >= len(CLASSES))
        box = np.array([cut[0], cut[1], 1 - cut[2], 1 - cut[3]]) * (photo.size * 2)
        pictures.append(photo.resize((width, height), Image.Resampling.BILINEAR, tuple(box)))
    return np.array(pictures, np.float32)


def as_bytes(pixels: Pixels) -> Pixels:
    return pixels


def unit(pixels: Pixels) -> Pixels:
    return pixels / np.float32(255)


def centered(pixels: Pixels) -> Pixels:
    return pixels / np.float32(127.5) - 1


def standardized(pixels: Pixels) -> Pixels:
    """By ImageNet's mean and deviation, as models trained in PyTorch expect."""
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    return np.asarray((unit(pixels) - mean) / deviation)
