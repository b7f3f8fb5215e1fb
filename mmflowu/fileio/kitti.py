"""KITTI's flow format: a 16-bit PNG with dx in red, dy in green, and validity in blue."""

from pathlib import Path

import cv2
import numpy as np

from mmflowu.errors import InputError
from mmflowu.fileio.image import decode_image


def read_kitti_flow(path: str | Path) -> np.ndarray:
    """Return ``(H, W, 2)`` float32 flow, NaN where it is unknown."""
    image = decode_image(path, cv2.IMREAD_UNCHANGED)
    if image.dtype != np.uint16 or image.shape[2:] != (3,):
        raise InputError(f'Cannot read {path}: KITTI flow has three channels of 16 bits')
    flow = (image[..., [2, 1]].astype(np.float32) - 2**15) / 64
    flow[image[..., 0] == 0] = np.nan
    return flow
