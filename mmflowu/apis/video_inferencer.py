"""Detects objects in a video, a folder of frames, a camera or any frames."""

import time
from collections.abc import Generator, Iterable, Iterator, Sequence, Sized
from contextlib import closing
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.structures import DetDataSample
from mmengine.config import Config
from tqdm import tqdm

from mmflowu.apis.detection_files import FILES, DetectionWriter
from mmflowu.apis.detectors import build_detector, config_recipe, named_recipe
from mmflowu.apis.devices import choose_device
from mmflowu.apis.preparing import prepare, prepare_ahead
from mmflowu.errors import InputError
from mmflowu.fileio.frames import DEFAULT_RATE, Footage, footage_of, open_camera, open_footage
from mmflowu.fileio.image import Image
from mmflowu.models import VideoStream
from mmflowu.models.tuning import tune
from mmflowu.presets import DETECTORS

Source = str | PathLike | int | Iterable[Image]


class VideoDetInferencer:
    """A video detector. A still-image detector becomes one with no training.

    Args:
        model: A pretrained model's name. With no arguments it is 'detr-resnet-50'.
        config: In its place, the config of an MMDetection detector or of an mmflowu model.
        weights: That config's checkpoint, as a path or a URL.
        window: How many (past, future) frames each frame sees. A future of 0 adds no delay, and
            (0, 0) is the still-image detector.
        uncertainty: False turns the gate off.
        flow: The flow model for a still-image detector, in place of 'kalman-fast'.
        fast: Chain adjacent flows, so that a longer window costs little more.
        device: By default, a GPU if there is one.
        tuning: See :func:`mmflowu.models.tuning.tune`.

    Attributes:
        classes: The name of each label.

    Example:
        >>> inferencer = VideoDetInferencer()
        >>> for sample in inferencer('clip.mp4'):
        ...     print(sample.frame_id, sample.pred_instances.bboxes)
    """

    def __init__(
        self,
        model: str | None = None,
        config: str | Path | Config | None = None,
        weights: str | Path | None = None,
        window: Sequence[int] | None = None,
        uncertainty: bool = True,
        flow: str | None = None,
        fast: bool = False,
        device: str | None = None,
        tuning: str | None = None,
    ) -> None:
        self.device = choose_device(device)
        if config is None and weights is None:
            recipe = named_recipe(model or DETECTORS[0])
        elif config is not None and weights is not None and model is None:
            recipe = config_recipe(config, weights)
        else:
            raise InputError("Give a model's name, or else both a config and its weights")
        if flow and not recipe.part:
            raise InputError(f'{recipe.source} was trained with a flow of its own; leave flow out')

        changes = dict(window=window, motion=flow, fast=fast or None)
        recipe.model.update({key: value for key, value in changes.items() if value is not None})
        detector = build_detector(recipe)
        if not uncertainty:
            detector.model.aggregator.gate = False
        self.model = tune(detector.model.to(self.device), tuning)
        self.pipeline, self.classes = detector.pipeline, detector.classes

    def __call__(self, source: Source, explain: bool = False) -> Iterator[DetDataSample]:
        """Yield a result for each frame, lazily and in order.

        Each has ``pred_instances`` in the source's pixels, ``video``, ``frame_id`` from 0, ``time``
        in seconds and ``shot``. At a frame that cannot be read, the earlier ones come out first.

        Args:
            source: A video file, a folder of frames, a camera's index, or an iterable of images.
            explain: Add each frame's ``image`` and its ``explanation``.
        """
        return self._detect(_open(source, DEFAULT_RATE), source, explain)

    def save(
        self,
        source: Source,
        out: str | Path,
        fps: float | Fraction = DEFAULT_RATE,
        **options: Any,
    ) -> list[Path]:
        """Write the results into the folder ``out``, show the progress, and return the files.

        Args:
            source: As for a call.
            out: The folder.
            fps: The frame rate of a source that has none of its own.
            **options: Those of :class:`DetectionWriter`.
        """
        footage = _open(source, Fraction(fps).limit_denominator(1001))
        if isinstance(source, str | PathLike) and any(
            Path(source).resolve() == Path(out, name).resolve() for name in FILES
        ):
            raise InputError(
                f'The results in {out} would replace the source; choose another folder'
            )
        writer = DetectionWriter(Path(out), footage, self.classes, **options)
        results = self._detect(footage, source, explain=writer.draws)
        start, outcome = time.perf_counter(), 'Stopped early. Saved'
        try:
            with writer, closing(results):
                for sample in tqdm(results, total=footage.count, unit=' frames', disable=None):
                    writer.write(sample)
            outcome = 'Saved'
        finally:
            if writer.count:
                rate = writer.count / (time.perf_counter() - start)
                print(f'{outcome} frames 0 to {writer.count - 1}, at {rate:.2f} frames a second:')
                print(*writer.paths, sep='\n')
        return writer.paths

    def _detect(
        self, footage: Footage, source: Source, explain: bool
    ) -> Generator[DetDataSample, None, None]:
        stream = VideoStream(self.model, explain)
        # Other sources may be live, and must not lag.
        read = prepare_ahead if isinstance(source, str | PathLike) else prepare
        try:
            for frame, sample in read(footage, self.pipeline):
                if not explain:
                    del sample.image
                yield from stream.push([frame], [sample])
        except InputError:
            yield from stream.flush()
            raise
        yield from stream.flush()


def _open(source: Source, rate: Fraction) -> Footage:
    if not 0 < rate <= 100_000:
        raise InputError(f'The frame rate must be above 0 and at most 100,000, not {rate}')
    if isinstance(source, int):
        return open_camera(source)
    if isinstance(source, str | PathLike):
        return open_footage(Path(source), rate)
    if isinstance(source, np.ndarray) and source.ndim == 3 and source.shape[2] <= 4:
        raise InputError('The source is one image. Give a list of frames')
    count = len(source) if isinstance(source, Sized) else None
    return footage_of(source, 'frames', rate, count)
