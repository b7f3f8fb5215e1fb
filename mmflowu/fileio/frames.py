"""The frames of a video file, a folder or a camera, one at a time."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer

from mmflowu.errors import InputError
from mmflowu.fileio.files import walk_files
from mmflowu.fileio.image import read_photo

IMAGE_SUFFIXES = ('.bmp', '.jpeg', '.jpg', '.pgm', '.png', '.ppm', '.tif', '.tiff', '.webp')
DEFAULT_RATE = Fraction(25)
_TEXT_CODECS = ('ansi', 'bintext', 'idf', 'xbin')  # FFmpeg plays a text file as a film of it.


class Frame(NamedTuple):
    """An upright image, as yet unchecked, and its time in seconds after the first."""

    image: np.ndarray
    time: Fraction


@dataclass(frozen=True)
class Footage:
    """Frames that can be read once.

    Attributes:
        name: The file's name without its extension, or the like.
        frames: They are read only as they are asked for.
        rate: Frames a second. Where it varies, only the frames' own times are exact.
        count: How many frames to expect, if that is known.
        pixel_aspect: The width of a pixel over its height.
    """

    name: str
    frames: Iterator[Frame]
    rate: Fraction
    count: int | None = None
    pixel_aspect: Fraction = Fraction(1)


def read_frames(source: Path) -> Iterator[np.ndarray]:
    """Yield the images of :func:`open_footage`."""
    return (frame.image for frame in open_footage(source).frames)


def open_footage(source: Path, rate: Fraction = DEFAULT_RATE) -> Footage:
    """Open a video file, or a folder to play at ``rate``, with ``2.jpg`` before ``10.jpg``."""
    if not source.exists():
        raise InputError(f'{source} does not exist')
    if not source.is_dir():
        return _open_video(source)
    paths = _images_in(source)
    return footage_of(map(read_photo, paths), source.absolute().name, rate, len(paths))


def footage_of(
    images: Iterable[Any], name: str, rate: Fraction, count: int | None = None
) -> Footage:
    """Give images, or their paths, the times of a steady rate."""
    return Footage(name, (Frame(image, n / rate) for n, image in enumerate(images)), rate, count)


def open_camera(index: int) -> Footage:
    """Open a camera. Each frame has the time at which it was read."""
    camera = cv2.VideoCapture(index)
    if not camera.isOpened():
        raise InputError(f'Cannot open camera {index}')

    def frames() -> Iterator[Frame]:
        start = time.monotonic_ns()
        try:
            while (shot := camera.read())[0]:
                yield Frame(shot[1], Fraction(time.monotonic_ns() - start, 10**9))
            raise InputError(f'Camera {index} stopped sending frames')
        finally:
            camera.release()

    rate = Fraction(max(camera.get(cv2.CAP_PROP_FPS), 0)).limit_denominator(1001)
    return Footage(f'camera-{index}', frames(), rate or DEFAULT_RATE)


def _images_in(folder: Path) -> list[Path]:
    def natural(name: str) -> list[str | int]:
        return [int(p) if p.isdecimal() else p.casefold() for p in re.split(r'(\d+)', name)]

    _, names = next(walk_files(folder))
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    if not images:
        raise InputError(f'{folder} holds no images ({", ".join(IMAGE_SUFFIXES)})')
    return [folder / name for name in sorted(images, key=natural)]


@contextmanager
def _video_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # The absolute path keeps FFmpeg from taking a name with a colon for an address.
        with av.open(str(path.resolve()), metadata_errors='replace') as container:
            stream = container.streams.best('video')
            if not isinstance(stream, av.VideoStream) or stream.name in _TEXT_CODECS:
                raise InputError(f'{path} holds no video')
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f'Cannot read {path} as a video: {error.strerror}') from error


def _open_video(path: Path) -> Footage:
    with _video_stream(path) as (container, stream):
        rate = stream.guessed_rate or DEFAULT_RATE
        aspect = stream.sample_aspect_ratio or Fraction(1)
        first = islice(container.decode(stream), 1)
        if aspect != 1 and any(frame.rotation % 180 for frame in first):
            aspect = 1 / aspect
        return Footage(path.stem, _decode(path, rate), rate, stream.frames or None, aspect)


def _decode(path: Path, rate: Fraction) -> Iterator[Frame]:
    count, origin, now = 0, None, -1 / rate
    with _video_stream(path) as (container, stream):
        tick = stream.time_base or Fraction(0)
        is_avi = container.format.name == 'avi'  # It stores no times of presentation.
        try:
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise InputError(f'Cannot read frame {count} of {path}: it is damaged')
                ticks = frame.dts if is_avi else frame.pts
                stamp = None if ticks is None else ticks * tick
                origin = stamp if origin is None else origin
                steady = now + 1 / rate
                # A stamp may be missing, run backwards, or be the steady time rounded to a tick.
                if stamp is None or origin is None or stamp - origin <= now:
                    now = steady
                else:
                    now = steady if abs(stamp - origin - steady) < tick else stamp - origin
                image = np.rot90(frame.to_ndarray(format='bgr24'), round(frame.rotation / 90))
                yield Frame(image, now)
                count += 1
        except av.FFmpegError as error:
            raise InputError(f'Cannot read frame {count} of {path}: {error.strerror}') from error
