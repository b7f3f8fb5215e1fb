"""Random textures with the edges, grain and flat areas of photographs."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

SIZE = 256


@cache
def texture(number: int) -> np.ndarray:
    """Return one of an endless, fixed series of ``(SIZE, SIZE, 3)`` uint8 textures."""
    rng = np.random.default_rng(number)
    image = _noise(rng) * rng.uniform(5, 50) + 128
    if rng.random() < 0.7:
        image = _leaves(rng) + (image - 128) * rng.uniform(0, 0.6)
    if rng.random() < 0.2:
        y, x = np.mgrid[:SIZE, :SIZE] * rng.uniform(0.1, 0.9, (2, 1, 1))
        image += rng.uniform(5, 40) * np.tanh(3 * (np.sin(x) + rng.random() * np.sin(y)))[..., None]
    grey = image.mean(2, keepdims=True)
    image = grey + rng.uniform(0.1, 1) * (image - grey)
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1)).clip(0, 255).astype(np.uint8)


def _noise(rng: Generator) -> np.ndarray:
    """Noise whose amplitude rises with its wavelength, by a random power."""
    slope, total = rng.uniform(0, 0.9), np.zeros((SIZE, SIZE, 3), np.float32)
    for cell in (1, 2, 4, 8, 16, 32, 64):
        side = SIZE // cell
        octave = rng.standard_normal((side, side, 1)) + 0.4 * rng.standard_normal((side, side, 3))
        total += cell**slope * cv2.resize(octave, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    return total / total.std()


def _leaves(rng: Generator) -> np.ndarray:
    """Overlapping shapes of all sizes: the dead-leaves model of natural images."""
    image = np.full((SIZE, SIZE, 3), 128, np.uint8)
    count = int(np.exp(rng.uniform(np.log(20), np.log(1500))))
    for radius in np.sort((80 / np.sqrt(rng.uniform(1, count, count))) * rng.uniform(1, 2))[::-1]:
        centre, axes = rng.uniform(0, SIZE, 2), 2 * radius * rng.uniform(0.15, 1, 2)
        box = (tuple(centre), tuple(axes), rng.uniform(0, 180))
        colour = (rng.uniform(30, 225) + rng.normal(0, 30, 3)).tolist()
        if rng.random() < 0.5:
            cv2.ellipse(image, box, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
    return image.astype(np.float32)
