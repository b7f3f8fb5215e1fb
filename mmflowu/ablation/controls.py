"""Stand-ins for the uncertainty, which show how much of a gate's gain is due to it."""

import math
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmflowu.demo.datasets import scene_of
from mmflowu.fileio.frames import read_frames
from mmflowu.models import FlowNetU, UncertaintyAggregator
from mmflowu.registry import MODELS
from mmflowu.structures import FlowField


@MODELS.register_module()
class KeyWeightControl(UncertaintyAggregator):
    """Ignores the uncertainty, and counts the key frame twice."""

    def log_gate(self, std: Tensor, own_std: Tensor | None = None) -> Tensor:
        return F.pad(torch.full_like(std, -math.log(2)), (0, 0, 0, 0, 1, 0))


@MODELS.register_module()
class TrueErrorOracle(FlowNetU):
    """Reports its flow's true error as the uncertainty. It knows generated frames by their pixels.

    Args:
        data_root: The demo's ``ILSVRC`` folder.
        split: The videos that it will see.
        **kwargs: Those of :class:`FlowNetU`.
    """

    def __init__(self, data_root: str, split: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._known = {}
        for folder in Path(data_root, 'Data/VID', split).iterdir():
            scene = scene_of(split, int(folder.name))
            for time, frame in enumerate(read_frames(folder)):
                self._known[frame.tobytes()] = scene, time, scene.render(time).owner

    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        field = super().forward(key, ref)
        stride = round(field.stride[0])
        truth = F.avg_pool2d(torch.stack(list(map(self._true_flow, key, ref))), stride) / stride
        squared = (field.flow - truth.to(key.device)).square().movedim(1, -1)
        return FlowField(field.flow, torch.diag_embed(squared, dim1=1, dim2=2), field.stride)

    def _true_flow(self, *pair: Tensor) -> Tensor:
        (scene, start, owner), (_, end, _) = (
            self._known[frame.permute(1, 2, 0).cpu().numpy().tobytes()] for frame in pair
        )
        return torch.from_numpy(scene.flow(owner, start, end)).permute(2, 0, 1)
