"""Image files and arrays."""

import io
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from mmflowu.errors import InputError
from mmflowu.fileio.files import read_bytes

Image = np.ndarray | str | PathLike
MAX_PIXELS = 7680 * 4320


def decode_image(path: str | Path, flags: int) -> np.ndarray:
    """Read an image with OpenCV's ``IMREAD_*`` flags."""
    content = read_bytes(path)
    image = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
    if image is None or _is_cut_short(content):
        raise InputError(f'Cannot read {path}: it is damaged, or not an image')
    return image


def _is_cut_short(content: bytes) -> bool:
    """OpenCV 4 fills the rest of such a JPEG with grey. A whole one may have data after its end."""
    if not content.startswith(b'\xff\xd8') or content.endswith(b'\xff\xd9'):
        return False
    try:
        PIL.Image.open(io.BytesIO(content)).load()
    except OSError:
        return True
    return False


def read_image(path: str | Path) -> np.ndarray:
    """Return ``(H, W, 3)`` BGR uint8 pixels as stored: ground truth takes no EXIF rotation."""
    return decode_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)


def read_photo(path: str | Path) -> np.ndarray:
    """Return ``(H, W, 3)`` BGR pixels upright, as a viewer shows them, and at their own depth."""
    return decode_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)


def load_frame(image: Image) -> np.ndarray:
    """Turn a file, or an 8- or 16-bit array, grey or BGR, alpha or not, into BGR from 0 to 255.

    A 16-bit image becomes float32, and so keeps its precision.
    """
    if isinstance(image, str | PathLike):
        image = read_photo(Path(image))
    if not isinstance(image, np.ndarray) or image.dtype not in (np.uint8, np.uint16):
        kind = getattr(image, 'dtype', type(image).__name__)
        raise InputError(f'An image must be a NumPy array of uint8 or uint16, not {kind}')
    planes = image[..., None] if image.ndim == 2 else image
    if planes.ndim != 3 or planes.shape[2] > 4 or not planes.size:
        raise InputError(
            f'An image must have the shape (H, W) or (H, W, 1 to 4), not {image.shape}'
        )
    height, width = planes.shape[:2]
    if height * width > MAX_PIXELS:
        raise InputError(f'An image of {width} x {height} is larger than 8K video; shrink it first')
    colour = planes[..., :3] if planes.shape[2] >= 3 else planes[..., [0, 0, 0]]
    return colour if image.dtype == np.uint8 else colour / np.float32(257)
