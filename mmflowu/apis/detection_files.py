"""Saves detections, as ``mmflowu detect`` does."""

import json
import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from mmdet.structures import DetDataSample

from mmflowu.errors import InputError
from mmflowu.fileio.files import check_results_folder, writing
from mmflowu.fileio.frames import Footage
from mmflowu.fileio.video_writer import VideoWriter
from mmflowu.visualization.detections import draw_detections
from mmflowu.visualization.panel import MIN_WIDTH, add_panel

MIN_SCORE = 0.05
FILES = ('detections.jsonl', 'annotated.mp4')


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which results would replace earlier ones unasked."""
    check_results_folder(folder, any((folder / name).exists() for name in FILES), overwrite)


class DetectionWriter:
    """A context that writes ``detections.jsonl`` and ``annotated.mp4``.

    It draws and writes on a thread of its own, where Ctrl-C does not reach. So however the context
    ends, both files are valid and hold the same frames.

    Args:
        folder: Where.
        footage: The source.
        classes: The name of each label.
        draw_score: The lowest score to draw.
        panel: Add a panel with each neighbour's flow, uncertainty and weight.
        video: False leaves the video out.
        overwrite: Replace earlier results, once there is a new one.
    """

    def __init__(
        self,
        folder: Path,
        footage: Footage,
        classes: Sequence[str],
        draw_score: float = 0.5,
        panel: bool = False,
        video: bool = True,
        overwrite: bool = False,
    ) -> None:
        check_folder(folder, overwrite)
        self._folder, self._footage, self._classes = folder, footage, classes
        self._draw_score, self._panel, self._overwrite = draw_score, panel, overwrite
        self.draws = video
        self.paths = [folder / name for name in FILES[: 1 + video]]
        self.count = 0
        self._files = ExitStack()
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future | None = None

    def __enter__(self) -> 'DetectionWriter':
        return self

    def __exit__(self, *_: object) -> None:
        closed = self._thread.submit(self._files.close)
        self._thread.shutdown()
        self._wait(self._pending)
        self._wait(closed)

    def write(self, sample: DetDataSample) -> None:
        """Write the next frame's result."""
        self._wait(self._pending)
        self._pending = self._thread.submit(self._write, sample)

    def _wait(self, task: Future | None) -> None:
        if task:
            with writing(self._folder):
                task.result()

    def _write(self, sample: DetDataSample) -> None:
        found = sample.pred_instances
        boxes, scores = (found[key].double().cpu().numpy() for key in ('bboxes', 'scores'))
        if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
            raise InputError(f'The detections of frame {sample.frame_id} are not finite')
        kept = np.argsort(-scores, kind='stable')[: np.count_nonzero(scores >= MIN_SCORE)]
        entry = {
            'video': sample.video,
            'frame': sample.frame_id,
            'time': round(float(sample.time), 6),
            'shot': sample.shot,
            'boxes': boxes[kept].round(2).tolist(),
            'scores': scores[kept].round(6).tolist(),
            'labels': [self._classes[label] for label in found.labels.cpu().numpy()[kept]],
        }
        if not self.count:
            self._open()
        if self.draws:
            zoom = math.ceil(MIN_WIDTH / sample.image.shape[1]) if self._panel else 1
            picture = draw_detections(sample.image, found, self._classes, self._draw_score, zoom)
            if self._panel:
                picture = add_panel(picture, sample)
            self._video.write(picture, sample.time)
        print(json.dumps(entry), file=self._lines, flush=True)
        self.count += 1

    def _open(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._overwrite:
            for name in FILES:
                (self._folder / name).unlink(missing_ok=True)
        self._lines = self._files.enter_context(self.paths[0].open('x'))
        if self.draws:
            self._video = VideoWriter(self.paths[1], self._footage.rate, self._footage.pixel_aspect)
            self._files.callback(self._video.close)
