"""Times what ``mmflowu detect`` does around its model, which limits it on a fast device."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from mmcv.transforms import Compose
from mmdet.datasets.transforms import PackDetInputs, Resize
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from mmflowu.apis.detection_files import DetectionWriter
from mmflowu.apis.detectors import DEFAULT_SCALE
from mmflowu.apis.preparing import prepare, prepare_ahead
from mmflowu.demo.scenes import Scene, photograph
from mmflowu.evaluation.tables import markdown_table
from mmflowu.fileio.frames import DEFAULT_RATE, footage_of, open_footage

_SIZES = ((640, 360), (1280, 720), (1920, 1080))
_DETECTIONS = 100


def generated_frames(size: tuple[int, int], count: int) -> Iterator[np.ndarray]:
    """Yield the frames of one of the demo's scenes, enlarged to (width, height)."""
    rng = np.random.default_rng(0)
    scene = Scene(rng)
    return (cv2.resize(photograph(rng, scene.render(t).image), size) for t in range(count))


def time_footage(count: int) -> dict[str, dict[str, float]]:
    """Return the frames a second of each step, by frame size, in videos of ``count`` frames."""
    return {f'{width} x {height}': _time_size((width, height), count) for width, height in _SIZES}


def footage_table(rates: dict[str, dict[str, float]]) -> str:
    """Lay out the result of :func:`time_footage`."""
    rows = [[size, *(f'{rate:.0f}' for rate in row.values())] for size, row in rates.items()]
    return markdown_table([['Frames a second', 'Read a video', 'Read JPEG files', 'Save'], *rows])


def _time_size(size: tuple[int, int], count: int) -> dict[str, float]:
    pipeline = Compose([Resize(scale=DEFAULT_SCALE, keep_ratio=True), PackDetInputs()])
    footage = footage_of(generated_frames(size, count), 'generated', DEFAULT_RATE)
    samples = [_with_detections(sample) for _, sample in prepare(footage, pipeline)]

    def reading_rate(source: Path) -> float:
        start = time.perf_counter()
        read = sum(1 for _ in prepare_ahead(open_footage(source), pipeline))
        return read / (time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with DetectionWriter(Path(folder), footage, ['object']) as writer:
            for sample in samples:
                writer.write(sample)
        saving_rate = count / (time.perf_counter() - start)
        for sample in samples:
            cv2.imwrite(f'{folder}/{sample.frame_id}.jpg', sample.image)
        return {
            'read_video': reading_rate(writer.paths[1]),
            'read_jpeg': reading_rate(Path(folder)),
            'save': saving_rate,
        }


def _with_detections(sample: DetDataSample) -> DetDataSample:
    """Give a sample random boxes, of which a few score enough to be drawn."""
    corners = torch.rand(_DETECTIONS, 2, 2).sort(1).values * torch.tensor(sample.image.shape[1::-1])
    sample.pred_instances = InstanceData(
        bboxes=corners.flatten(1),
        scores=0.9 ** torch.arange(_DETECTIONS),
        labels=torch.zeros(_DETECTIONS, dtype=torch.long),
    )
    return sample
