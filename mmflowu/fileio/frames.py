"""The frames of a video file or of a folder, one at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from mmflowu.errors import InputError
from mmflowu.fileio.files import walk_files
from mmflowu.fileio.image import read_photo

IMAGE_SUFFIXES = ('.bmp', '.jpeg', '.jpg', '.pgm', '.png', '.ppm', '.tif', '.tiff', '.webp')


def read_frames(source: Path) -> Iterator[np.ndarray]:
    """Yield upright BGR frames. A folder's images go by name, with ``2.jpg`` before ``10.jpg``."""
    if not source.exists():
        raise InputError(f'{source} does not exist')
    return map(read_photo, _images_in(source)) if source.is_dir() else _decode(source)


def _images_in(folder: Path) -> list[Path]:
    def natural(name: str) -> list[str | int]:
        return [int(p) if p.isdecimal() else p.casefold() for p in re.split(r'(\d+)', name)]

    _, names = next(walk_files(folder))
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    if not images:
        raise InputError(f'{folder} holds no images ({", ".join(IMAGE_SUFFIXES)})')
    return [folder / name for name in sorted(images, key=natural)]


def _decode(path: Path) -> Iterator[np.ndarray]:
    count = 0
    try:
        # The absolute path keeps FFmpeg from taking a name with a colon for an address.
        with av.open(str(path.resolve())) as container:
            if not container.streams.video:
                raise InputError(f'{path} holds no video')
            for frame in container.decode(video=0):
                yield np.rot90(frame.to_ndarray(format='bgr24'), round(frame.rotation / 90))
                count += 1
    except av.FFmpegError as error:
        place = f'frame {count} of {path}' if count else f'{path} as a video'
        raise InputError(f'Cannot read {place}: {error.strerror}') from error
