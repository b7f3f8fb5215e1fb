"""Scenes of moving layers, whose boxes and flow are known exactly."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mmflowu.demo.sprites import CLASSES, clouds, sprite

Speeds = tuple[tuple[float, float], ...]

HEIGHT, WIDTH = 96, 128
# In object sizes a frame. They give slow, medium and fast motion IoU.
SPEEDS = ((0.0, 0.006), (0.012, 0.03), (0.05, 0.2))
DEGRADED_SHARE = 1 / 3


@dataclass(frozen=True)
class Layer:
    """A sprite that turns and travels at a steady rate, and bounces off the frame's edges."""

    image: np.ndarray
    label: int | None
    start: np.ndarray
    velocity: np.ndarray
    angle: float
    spin: float

    def pose(self, time: int) -> np.ndarray:
        """Return the 2 x 3 matrix from the sprite's pixels to the frame's."""
        size = len(self.image)
        room = np.array([WIDTH, HEIGHT]) - size
        corner = room - np.abs((self.start * room + self.velocity * time) % (2 * room) - room)
        centre = (size - 1) / 2
        pose = cv2.getRotationMatrix2D((centre, centre), self.angle + self.spin * time, 1)
        pose[:, 2] += corner
        return pose


@dataclass(frozen=True)
class View:
    """A scene at one time.

    Attributes:
        image: ``(H, W, 3)`` float32 colours.
        owner: ``(H, W)`` index of the layer seen at each pixel; -1 is the background.
        objects: The (track, label, box) of each object, hidden parts included.
    """

    image: np.ndarray
    owner: np.ndarray
    objects: list[tuple[int, int, tuple[int, int, int, int]]]


class Scene:
    """Two objects and two distractors, in any order of depth, before a drifting background.

    Args:
        rng: Decides everything.
        speeds: The ranges of speed from which each layer picks one.
        drift: The standard deviation of the background's velocity, in pixels a frame.
    """

    def __init__(self, rng: Generator, speeds: Speeds = SPEEDS, drift: float = 0.4) -> None:
        self.background = clouds(rng, HEIGHT, WIDTH)
        self.drift = rng.normal(0, drift, 2)
        labels = [*rng.integers(len(CLASSES), size=2).tolist(), None, None]
        self.layers = [_random_layer(rng, labels[i], speeds) for i in rng.permutation(len(labels))]

    def render(self, time: int) -> View:
        """Draw the scene, free of blur and noise."""
        shift = np.column_stack([np.eye(2), self.drift * time])
        size = (WIDTH, HEIGHT)
        image = cv2.warpAffine(self.background, shift, size, borderMode=cv2.BORDER_REFLECT)
        owner = np.full((HEIGHT, WIDTH), -1)
        objects = []
        for index, layer in enumerate(self.layers):
            placed = cv2.warpAffine(layer.image, layer.pose(time), size)
            solid = placed[..., 3] > 0.5
            x, y, width, height = cv2.boundingRect(solid.view(np.uint8))
            area = np.s_[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
            image[area] += placed[area][..., 3:] * (placed[area][..., :3] - image[area])
            owner[solid] = index
            if layer.label is not None:
                objects.append((index, layer.label, (x, y, x + width - 1, y + height - 1)))
        return View(image, owner, objects)

    def flow(self, owner: np.ndarray, start: int, end: int) -> np.ndarray:
        """Return the ``(H, W, 2)`` flow between two times. ``owner`` is that of the first."""
        flow = np.full((HEIGHT, WIDTH, 2), self.drift * (end - start), np.float32)
        for index, layer in enumerate(self.layers):
            y, x = np.nonzero(owner == index)
            ones = np.ones_like(x)
            on_sprite = cv2.invertAffineTransform(layer.pose(start)) @ [x, y, ones]
            flow[y, x] = (layer.pose(end) @ [*on_sprite, ones] - [x, y]).T
        return flow


def photograph(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Return the uint8 frame, with sensor noise. A random third are shaken or out of focus."""
    if rng.random() < DEGRADED_SHARE:
        if rng.random() < 0.5:
            angle = rng.uniform(0, np.pi)
            reach = np.rint(rng.uniform(5, 10) * np.array([np.cos(angle), np.sin(angle)]))
            ends = (10 + np.array([reach, -reach])).astype(int).tolist()
            kernel = cv2.line(np.zeros((21, 21), np.float32), ends[0], ends[1], (1,))
            image = cv2.GaussianBlur(cv2.filter2D(image, -1, kernel / kernel.sum()), (0, 0), 2.5)
        else:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(3.5, 6))
    image = image + 0.03 * rng.standard_normal(image.shape, np.float32)
    return np.rint(255 * image.clip(0, 1)).astype(np.uint8)


def _random_layer(rng: Generator, label: int | None, speeds: Speeds) -> Layer:
    size = int(rng.integers(30, 46))
    speed = size * rng.uniform(*speeds[rng.integers(len(speeds))])
    heading = rng.uniform(0, 2 * np.pi)
    return Layer(
        image=sprite(rng, size, label),
        label=label,
        start=rng.random(2),
        velocity=speed * np.array([np.cos(heading), np.sin(heading)]),
        angle=rng.normal(0, 8),
        spin=rng.normal(0, 0.3),
    )
