"""Box geometry as ImageNet's evaluators have it: widths and heights count both end pixels."""

import numpy as np


def extent(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the widths and heights of ``(N, 4)`` boxes."""
    return boxes[:, 2] - boxes[:, 0] + 1, boxes[:, 3] - boxes[:, 1] + 1


def paired_overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the area that each of the ``(N, 4)`` boxes ``a`` shares with its partner in ``b``."""
    width = np.minimum(a[:, 2], b[:, 2]) - np.maximum(a[:, 0], b[:, 0]) + 1
    height = np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 1], b[:, 1]) + 1
    return width.clip(min=0) * height.clip(min=0)


def paired_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Like :func:`paired_overlap`, over the area of their union."""
    overlap = paired_overlap(a, b)
    return overlap / (np.multiply(*extent(a)) + np.multiply(*extent(b)) - overlap)


def pair_with_ranges(counts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each index i with the ``counts[i]`` indices that come just before ``ends[i]``."""
    first = np.repeat(np.arange(len(counts)), counts)
    return first, np.arange(len(first)) + (ends - counts.cumsum())[first]
