"""mmflowu's side of the comparison with MMTracking. It has the methods of its ``Peer``."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from mmdet.structures import DetDataSample
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData
from torch import Tensor

from mmflowu.compat.configs import read_config
from mmflowu.models import VideoStream
from mmflowu.registry import MODELS


class Contender:
    """The model of one of ``configs/mmtrack``, fed as ``tools/test.py`` feeds it."""

    def __init__(self, config: Path, fast: bool = False) -> None:
        init_default_scope('mmdet')
        model = read_config(config).model
        model.detector.backbone.norm_cfg.requires_grad = True  # As MMTracking trains it.
        self.model = MODELS.build(dict(model, fast=fast)).eval()

    def detect(self, frames: Sequence[Tensor]) -> Iterator[InstanceData]:
        """Yield each frame's detections."""
        stream = VideoStream(self.model)
        for frame in frames:
            yield from (result.pred_instances for result in stream.push([frame], [_sample(frame)]))
        yield from (result.pred_instances for result in stream.flush())

    def training_batch(self, clip: Sequence[Tensor], truth: InstanceData) -> dict:
        """Return what ``train_step`` takes for a clip that starts with its key frame."""
        sample = _sample(clip[0])
        sample.gt_instances = truth
        return {'inputs': [torch.stack(list(clip))], 'data_samples': [sample]}


def _sample(frame: Tensor) -> DetDataSample:
    size = tuple(frame.shape[-2:])
    return DetDataSample(metainfo=dict(img_shape=size, ori_shape=size, scale_factor=(1.0, 1.0)))
