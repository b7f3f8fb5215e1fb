"""Runs a flow estimator on its own under MMEngine's Runner."""

import torch
from mmengine.model import BaseModel
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.flow.presets import build_estimator
from mmflowu.registry import MODELS


@MODELS.register_module()
class FlowModel(BaseModel):
    """Trains and tests ``motion``. Its weights have the same names here as in :class:`FGFA`."""

    def __init__(self, motion: dict | str, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg=init_cfg)
        self.motion = build_estimator(motion)
        # Whether it can be tested with no checkpoint.
        self.is_ready = isinstance(motion, str) or not self.state_dict()

    def forward(
        self, inputs: list[Tensor], data_samples: list[BaseDataElement], mode: str = 'predict'
    ) -> dict[str, Tensor] | list[BaseDataElement]:
        """Run on ``(2, 3, H, W)`` pairs of raw frames.

        Mode ``loss`` needs a ``gt_flow`` in each sample. Mode ``predict`` gives each sample a
        ``(2, H, W)`` ``pred_flow`` and, if there is one, a ``(2, 2, H, W)`` ``pred_cov``.
        """
        if mode == 'loss':
            key, ref = torch.stack(inputs).unbind(1)
            return self.motion.loss(key, ref, torch.stack([s.gt_flow for s in data_samples]))
        if mode != 'predict':
            raise InputError(f"FlowModel has the modes 'loss' and 'predict', not {mode!r}")
        for pair, sample in zip(inputs, data_samples, strict=True):
            field = self.motion(pair[:1], pair[1:]).resample(pair.shape[-2:], (1, 1))
            sample.pred_flow = field.flow[0]
            if field.cov is not None:
                sample.pred_cov = field.cov[0]
                sample.set_metainfo({'is_calibrated': self.motion.is_calibrated})
        return data_samples
