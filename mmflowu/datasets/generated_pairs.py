"""Flow training pairs that are made on demand, and so carry no data set's licence."""

from typing import Any

import cv2
import numpy as np
import torch
from mmengine.dataset import BaseDataset
from numpy.random import Generator

from mmflowu.datasets.textures import SIZE, texture
from mmflowu.registry import DATASETS

_TEXTURES = 400
_FROM_OUTPUT = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@DATASETS.register_module()
class GeneratedPairs(BaseDataset):
    """Textured layers under affine motion. A pipeline gets ``frames`` and ``flow`` ready made.

    Args:
        length: The number of pairs.
        size: Their (width, height).
        max_motion: Each pair's typical motion is log-uniform from 1 pixel to this.
        seed: Data sets with different seeds share no pair and no texture.
        **kwargs: Those of MMEngine's ``BaseDataset``.
    """

    def __init__(
        self,
        length: int,
        size: tuple[int, int] = (128, 128),
        max_motion: float = 20.0,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        self.length = length
        self.size = tuple(size)
        self.max_motion = max_motion
        self.seed = seed
        super().__init__(**kwargs)

    def load_data_list(self) -> list[dict]:
        return [{'img_path': f'generated/{self.seed}/{index}'} for index in range(self.length)]

    def prepare_data(self, idx: int) -> dict:
        frames, flow = self._draw(np.random.default_rng([self.seed, idx]))
        pair = {
            'frames': torch.from_numpy(frames).permute(0, 3, 1, 2),
            'flow': torch.from_numpy(flow),
        }
        return self.pipeline(self.get_data_info(idx) | pair)

    def _draw(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        width, height = self.size
        y, x = np.ogrid[:height, :width]
        y, x = y.astype(np.float32), x.astype(np.float32)
        frames = np.empty((2, height, width, 3), np.uint8)
        flow = np.empty((2, height, width), np.float32)
        speed = np.exp(rng.uniform(0, np.log(self.max_motion)))
        camera = self._motion(rng, speed * rng.random(), np.array(self.size) / 2)

        for layer in range(rng.integers(2, 7)):
            centre = rng.uniform(0, self.size)
            motion = camera @ self._motion(rng, speed * rng.random(), centre) if layer else camera
            outline = _outline(rng, centre, min(self.size)) if layer else None
            source = texture(self.seed * _TEXTURES + int(rng.integers(_TEXTURES)))
            to_texture = _similarity(
                rng.uniform(0, 7), rng.uniform(0.4, 1.2), rng.uniform(0, SIZE, 2)
            )
            contrast = rng.uniform(0.15, 1.1)
            level = rng.uniform(40, 200) + rng.normal(0, 15, 3) - 128 * contrast
            tint = np.column_stack([contrast * np.eye(3), level])

            for frame, pose in ((frames[1], motion), (frames[0], np.eye(3))):
                matrix = (to_texture @ np.linalg.inv(pose))[:2]
                image = cv2.warpAffine(
                    source, matrix, self.size, flags=_FROM_OUTPUT, borderMode=cv2.BORDER_REFLECT
                )
                alpha = np.full((height, width), 255 * (outline is None), np.uint8)
                if outline is not None:
                    corners = np.rint(16 * (outline @ pose[:2].T)).astype(np.int32)
                    cv2.fillPoly(alpha, [corners], (255,), cv2.LINE_AA, shift=4)
                weight = alpha / np.float32(255)
                frame[:] = cv2.blendLinear(cv2.transform(image, tint), frame, weight, 1 - weight)
            for component, (a, b, c) in zip(flow, (motion - np.eye(3))[:2].tolist(), strict=True):
                np.copyto(component, a * x + b * y + c, where=alpha > 127)
        return _photograph(rng, frames), flow

    def _motion(self, rng: Generator, speed: float, centre: np.ndarray) -> np.ndarray:
        """Return an affine map that moves points near ``centre`` by about ``speed`` pixels."""
        motion = np.eye(3)
        motion[:2, :2] += rng.normal(0, min(speed / max(self.size), 0.1), (2, 2))
        motion[:2, 2] = centre - motion[:2, :2] @ centre + rng.normal(0, speed, 2)
        return motion


def _similarity(angle: float, scale: float, shift: np.ndarray) -> np.ndarray:
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]], [0, 0, 1]])


def _outline(rng: Generator, centre: np.ndarray, extent: int) -> np.ndarray:
    """Return the homogeneous corners of a star-shaped polygon, which may be long and thin."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 16)))
    radii = extent * rng.uniform(0.1, 0.6) * rng.uniform(0.6, 1, len(angles))
    x, y = radii * np.cos(angles), radii * np.sin(angles) * rng.uniform(0.2, 1.2)
    return np.column_stack([x, y, np.ones_like(x)]) @ _similarity(rng.uniform(0, 7), 1, centre).T


def _photograph(rng: Generator, frames: np.ndarray) -> np.ndarray:
    """Add a camera's faults: some blur, a change of exposure, and noise."""
    if rng.random() < 0.3:
        sigma = rng.uniform(0.4, 1.5)
        frames = np.stack([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in frames])
    gain = rng.normal(1, 0.03 * rng.random(), (2, 1, 1, 1)).astype(np.float32)
    noise = rng.random(frames.shape, np.float32) - 0.5
    return (frames * gain + noise * (12 * rng.random() ** 2) + 0.5).clip(0, 255).astype(np.uint8)
