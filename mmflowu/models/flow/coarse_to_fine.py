"""Runs one flow network on every level of an image pyramid."""

import torch
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.flow.base import FlowEstimator, check_pair
from mmflowu.models.flow.losses import pool_target
from mmflowu.ops import matrices, warp
from mmflowu.ops.filters import enlarge, halve, pool
from mmflowu.ops.pooling import pool_evidence
from mmflowu.registry import MODELS
from mmflowu.structures import FlowField

# In grey levels.
_CONTRAST, _NOISE_FLOOR, _MID_GREY = 150.0, 2.0, 110.0
_PASSES, _POOL_DISTANCES = 3, (2, 1, 1)


@MODELS.register_module()
class CoarseToFine(FlowEstimator):
    """At each level, warps the reference by the flow so far and lets ``net`` estimate what is left.

    The network then meets only small motions, at an even contrast, which a small one can learn from
    little training. The covariance is that of the last step.

    Args:
        net: A :class:`FlowNetU`. All levels share its weights.
        min_size: The pyramid ends before the frames' shorter side would fall below this.
        downscale: Stop at the level that is this many times smaller than the frames: 1, 2, 4, ...
        refine: For inference. Go over each coarse level three times, and after each step pool flow
            among neighbours by its variance. The network never sees the flow that it corrects, so
            without this the noise of each step stays in.
        init_cfg: MMEngine's initialisation config.
    """

    def __init__(
        self,
        net: dict,
        min_size: int = 24,
        downscale: int = 1,
        refine: bool = False,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.net = MODELS.build(net)
        self.has_covariance = self.net.has_covariance
        self.refine = refine
        self.min_size = min_size
        self.downscale = downscale

    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        return self.supervise(key, ref, None)[0]

    def loss(self, key: Tensor, ref: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Return the network's mean loss over the levels. See :meth:`FlowNetU.loss`."""
        logs = self.supervise(key, ref, target)[1]
        return logs[-1] | {'loss_flow': torch.stack([log['loss_flow'] for log in logs]).mean()}

    def supervise(
        self, key: Tensor, ref: Tensor, target: Tensor | None
    ) -> tuple[FlowField, list[dict[str, Tensor]]]:
        """Return the flow and, given a ``target``, each level's losses from coarse to fine."""
        check_pair(key, ref)
        pyramid = [(1, key.float(), ref.float())]
        while (
            pyramid[-1][0] < self.downscale
            or min(key.shape[-2:]) >= 2 * pyramid[-1][0] * self.min_size
        ):
            scale, *frames = pyramid[-1]
            pyramid.append((2 * scale, halve(frames[0]), halve(frames[1])))
        pyramid = [level for level in reversed(pyramid) if level[0] >= self.downscale]
        if self.refine:
            pyramid = [level for level in pyramid for _ in range(_PASSES)][: 1 - _PASSES]

        field = FlowField(torch.zeros(len(key), 2, 1, 1, device=key.device), None, (1, 1))
        logs = []
        for scale, small_key, small_ref in pyramid:
            with torch.no_grad():  # Each level learns to correct what it is given.
                so_far = field.resample(small_key.shape[-2:], (scale, scale)).flow
                pair = _even_contrast(small_key, warp(small_ref, so_far)[0])
            if target is None:
                step = self.net(*pair)
            else:
                pooled, known = pool_target(target, scale)
                rest = (pooled / scale - so_far).where(known[:, None], torch.nan)
                step, log = self.net.supervise(*pair, rest)
                logs.append(log)
            stride = (step.stride[0] * scale, step.stride[1] * scale)
            flow = field.resample(step.flow.shape[-2:], stride).flow + step.flow
            field = FlowField(flow, step.cov, stride)
            if self.refine:
                field = _pooled(field, small_key)
        return field, logs


def _pooled(field: FlowField, frame: Tensor) -> FlowField:
    """Let each cell lean on those neighbours that are much surer than it is."""
    if field.cov is None:
        raise InputError('CoarseToFine(refine=True) needs a network with a variance')
    cov = matrices.pack(field.cov)
    while frame.shape[-1] > cov.shape[-1] or frame.shape[-2] > cov.shape[-2]:
        frame = pool(frame)
    information = matrices.invert(cov) / matrices.trace(cov)
    flow = pool_evidence(matrices.information_form(information, field.flow), frame, _POOL_DISTANCES)
    return FlowField(flow, field.cov, field.stride)


def _even_contrast(key: Tensor, ref: Tensor) -> tuple[Tensor, Tensor]:
    """Remove the local mean, and give faint and strong texture the same contrast.

    Both frames get the same gain, so that their difference still tells the motion.
    """

    def surround(x: Tensor) -> Tensor:
        return enlarge(halve(halve(halve(x))), x.shape[-2:], 8)

    pair = torch.cat([key, ref], dim=1)
    detail = pair - surround(pair)
    gain = _CONTRAST / (surround(detail.abs().mean(1, keepdim=True)) + _NOISE_FLOOR)
    key, ref = (detail * gain + _MID_GREY).chunk(2, dim=1)
    return key, ref
