"""Feature aggregation weighted by similarity and by the flow's uncertainty (Eqs. 5 to 8).

Axes: N key frames, R references of each, C channels, H x W cells.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmflowu.errors import InputError
from mmflowu.registry import MODELS


class Aggregation(NamedTuple):
    """``(N, C, H, W)`` features, and the ``(N, 1 + R, H, W)`` weights of key and references."""

    features: Tensor
    weights: Tensor


@MODELS.register_module()
class UncertaintyAggregator(BaseModule):
    """Averages a key frame's features with those warped from its references.

    At each position, frame j has a weight in proportion to
    ``exp(cos_j) * sigmoid(-S_j / temperature)``, and the weights add up to 1. The key frame takes
    part with S = 0.

    Args:
        channels: The number of feature channels.
        num_convs: The depth of the embedding in which features are compared; 0 is the identity.
        kernel_size: The size of the embedding's convolutions.
        gate: Use the uncertainty. Without it, this is plain FGFA.
        temperature: The unit of S, in pixels of the detector's input.
        init_cfg: MMEngine's initialisation config.
    """

    def __init__(
        self,
        channels: int,
        num_convs: int = 1,
        kernel_size: int = 3,
        gate: bool = True,
        temperature: float = 16.0,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if temperature <= 0:
            raise InputError(f"The gate's temperature must be above 0, not {temperature}")
        self.gate = gate
        self.temperature = temperature
        self.embed_convs = nn.Sequential()
        for index in range(num_convs):
            act_cfg = dict(type='ReLU') if index < num_convs - 1 else None
            self.embed_convs.append(
                ConvModule(channels, channels, kernel_size, padding='same', act_cfg=act_cfg)
            )

    def log_gate(self, std: Tensor) -> Tensor:
        """Return the logarithm of the gate in Eq. 6."""
        return F.logsigmoid(-std / self.temperature)

    def forward(
        self, key: Tensor, refs: Tensor, std: Tensor | None = None, inside: Tensor | None = None
    ) -> Aggregation:
        """Aggregate.

        Args:
            key: ``(N, C, H, W)`` features of the key frames.
            refs: ``(N, R, C, H, W)`` features, already warped onto the key frames.
            std: ``(N, R, H, W)`` uncertainty S of each flow, in pixels. The gate needs it.
            inside: ``(N, R, H, W)``, False for samples that get no weight.
        """
        frames = torch.cat([key[:, None], refs], dim=1)
        embedded = self.embed_convs(frames.flatten(0, 1)).unflatten(0, frames.shape[:2]).float()
        # Eq. 5. The weights stay logarithms until the softmax, so a tiny gate cannot underflow.
        embedded = embedded * (embedded.square().sum(2, keepdim=True) + 1e-12).rsqrt()
        logits = (embedded * embedded[:, :1]).sum(2)
        if self.gate:
            if std is None:
                raise InputError(
                    "The gate needs the flow's uncertainty; give it, or set gate=False"
                )
            logits = logits + self.log_gate(_with_key(std, 0))  # Eq. 6
        if inside is not None:
            logits = logits.where(_with_key(inside, True), -torch.inf)
        weights = logits.softmax(1)
        return Aggregation((weights[:, :, None] * frames).sum(1), weights)  # Eq. 8


def _with_key(values: Tensor, key_value: float) -> Tensor:
    """Put the key frame's value in front of the references' ``(N, R, H, W)`` values."""
    return F.pad(values, (0, 0, 0, 0, 1, 0), value=key_value)
