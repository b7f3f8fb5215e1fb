"""Middlebury's ``.flo`` format. Flow is ``(H, W, 2)`` float32, and NaN where it is unknown."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mmflowu.errors import InputError
from mmflowu.fileio.files import read_bytes

_HEADER = struct.Struct('<4sii')
_MAGIC = b'PIEH'
_UNKNOWN_ABOVE = 1e9


def read_flo(path: str | Path) -> np.ndarray:
    """Read a flow file."""
    content = read_bytes(path)
    if len(content) < _HEADER.size or not content.startswith(_MAGIC):
        raise InputError(f'Cannot read {path}: it is not a .flo file')
    _, width, height = _HEADER.unpack_from(content)
    if min(width, height) < 1 or len(content) != _HEADER.size + 8 * width * height:
        raise InputError(
            f'Cannot read {path}: it is truncated or damaged '
            f'({len(content)} bytes for {width} x {height} vectors)'
        )
    flow = np.frombuffer(content, '<f4', offset=_HEADER.size).reshape(height, width, 2).copy()
    known = np.abs(flow) <= _UNKNOWN_ABOVE
    flow[~(known[..., 0] & known[..., 1])] = np.nan
    return flow


def write_flo(file: BinaryIO, flow: np.ndarray) -> None:
    """Write flow to an open file."""
    height, width, _ = flow.shape
    file.write(_HEADER.pack(_MAGIC, width, height) + flow.astype('<f4').tobytes())
