"""Saves a picture of each tested frame."""

from collections.abc import Sequence
from pathlib import Path

import mmcv
from mmdet.structures import DetDataSample
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmflowu.errors import InputError
from mmflowu.fileio.image import read_image
from mmflowu.registry import HOOKS
from mmflowu.visualization.detections import draw_detections


@HOOKS.register_module()
class DrawingHook(Hook):
    """Writes ``<out_dir>/<video>/<frame>.jpg``, so that no video overwrites another."""

    def __init__(self, out_dir: str) -> None:
        self.out_dir = Path(out_dir)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: Sequence[DetDataSample]
    ) -> None:
        for sample in outputs:
            if 'pred_instances' not in sample:
                raise InputError('--show-dir draws detections, and this model makes none')
            image = mmcv.imresize(read_image(sample.img_path), sample.ori_shape[::-1])
            classes = runner.test_evaluator.dataset_meta['classes']
            path = self.out_dir / sample.video / f'{Path(sample.img_path).stem}.jpg'
            mmcv.imwrite(draw_detections(image, sample.pred_instances, classes), str(path))
