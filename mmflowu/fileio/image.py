"""Image files."""

from pathlib import Path

import cv2
import numpy as np

from mmflowu.errors import InputError
from mmflowu.fileio.files import read_bytes


def read_image(path: str | Path) -> np.ndarray:
    """Return ``(H, W, 3)`` BGR uint8 pixels as stored: ground truth takes no EXIF rotation."""
    content = np.frombuffer(read_bytes(path), np.uint8)
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(content, flags) if content.size else None
    if image is None:
        raise InputError(f'Cannot read {path}: it is damaged, or not an image')
    return image
