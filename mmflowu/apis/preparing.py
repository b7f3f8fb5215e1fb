"""Turns footage into what a :class:`VideoStream` takes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
from mmdet.structures import DetDataSample
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.fileio.frames import Footage
from mmflowu.fileio.image import load_frame
from mmflowu.models.shots import ShotCounter

Prepared = Iterator[tuple[Tensor, DetDataSample]]
T = TypeVar('T')


def prepare(footage: Footage, pipeline: Callable) -> Prepared:
    """Yield each frame after a detector's pipeline, and its sample, which holds its ``image``."""
    shots, size = ShotCounter(), None
    for index, frame in enumerate(footage.frames):
        image = load_frame(frame.image)
        # A copy, as the caller may fill one array again and again.
        image = (image if image.dtype == np.uint8 else image.round()).astype(np.uint8, order='C')
        size = size or image.shape[:2]
        if image.shape[:2] != size:
            raise InputError(
                f'Frame {index} of {footage.name} is {image.shape[1]} x {image.shape[0]}, '
                f'but the frames before it are {size[1]} x {size[0]}'
            )
        packed = pipeline(dict(img=image, img_id=index, scale_factor=(1.0, 1.0)))
        sample = packed['data_samples']
        sample.set_metainfo(
            dict(video=footage.name, frame_id=index, time=frame.time, shot=shots(image))
        )
        sample.image = image
        yield packed['inputs'], sample
    if size is None:
        raise InputError(f'{footage.name} has no frames')


def prepare_ahead(footage: Footage, pipeline: Callable) -> Prepared:
    """Like :func:`prepare`, with one thread that decodes and one that prepares the next frames."""
    return _ahead(prepare(replace(footage, frames=_ahead(footage.frames)), pipeline))


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """Fetch each item on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
