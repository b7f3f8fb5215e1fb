"""Random textures, and the cut-out shapes that wear them. Colours are float32, from 0 to 1."""

import cv2
import numpy as np
from numpy.random import Generator

CLASSES = ('stripes', 'bands', 'checks', 'rings')


def clouds(rng: Generator, height: int, width: int) -> np.ndarray:
    """Return an ``(H, W, 3)`` texture with detail at several scales and no pattern."""
    texture = np.zeros((height, width, 3), np.float32) + rng.uniform(0.2, 0.8, 3).astype(np.float32)
    for cell, strength in ((32, 0.05), (12, 0.04), (5, 0.03)):
        noise = rng.standard_normal((height // cell + 2, width // cell + 2, 3), np.float32)
        texture += strength * cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    return texture


def sprite(rng: Generator, size: int, label: int | None) -> np.ndarray:
    """Return a ``(size, size, 4)`` blob with alpha.

    Only the pattern tells the class: outline and colours are drawn alike for all. A distractor,
    whose ``label`` is None, has no pattern.
    """
    y, x = np.mgrid[:size, :size].astype(np.float32) - (size - 1) / 2
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    bumps = sum(rng.uniform(0, 0.08) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 4))
    alpha = np.clip((size / 2 - 1) * (1 + bumps) / (1 + np.max(bumps)) - radius, 0, 1)

    colour = clouds(rng, size, size)
    if label is not None:
        frequency = 2 * np.pi / rng.uniform(7, 10)
        across, down = np.cos(frequency * x), np.cos(frequency * y)
        wave = {
            'stripes': across,
            'bands': down,
            'checks': across * down,
            'rings': np.cos(frequency * radius),
        }[CLASSES[label]]
        colour += rng.uniform(0.12, 0.25) * np.tanh(3 * wave)[..., None]
    return np.dstack([colour, alpha]).astype(np.float32)
