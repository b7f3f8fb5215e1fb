"""Feature aggregation weighted by similarity and by the flow's uncertainty (Eqs. 5 to 8).

Axes: N key frames, R references of each, C channels, H x W cells.
"""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmflowu.errors import InputError
from mmflowu.registry import MODELS

_FULL_BLAME = math.log(1.25)  # For a key frame whose 1 + U is this far above the median.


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
        channels: The number of feature channels, which only a learned embedding needs.
        num_convs: The depth of the embedding in which features are compared; 0 is the identity.
        kernel_size: The size of the embedding's convolutions.
        gate: Use the uncertainty. Without it, this is plain FGFA.
        temperature: The unit of S, in pixels of the detector's input.
        init_cfg: MMEngine's initialisation config.
    """

    uses_own_std = False

    def __init__(
        self,
        channels: int = 0,
        num_convs: int = 1,
        kernel_size: int = 3,
        gate: bool = True,
        temperature: float = 16.0,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if temperature <= 0:
            raise InputError(f"The gate's temperature must be above 0, not {temperature}")
        if num_convs and channels < 1:
            raise InputError("An embedding needs the features' number of channels")
        self.gate = gate
        self.temperature = temperature
        self.embed_convs = nn.Sequential()
        for index in range(num_convs):
            act_cfg = dict(type='ReLU') if index < num_convs - 1 else None
            self.embed_convs.append(
                ConvModule(channels, channels, kernel_size, padding='same', act_cfg=act_cfg)
            )

    def log_gate(self, std: Tensor, own_std: Tensor | None = None) -> Tensor:
        """Return the logarithm of Eq. 6's gate, as ``(N, 1 + R, H, W)`` with the key first."""
        return F.logsigmoid(-_with_key(std, 0) / self.temperature)

    def with_embedding(self, features: Tensor) -> Tensor:
        """Append its embedding to the channels of ``(N, C, H, W)`` features, to be warped too."""
        if not self.embed_convs:
            return features
        return torch.cat([features, self.embed_convs(features)], dim=1)

    def forward(
        self,
        key: Tensor,
        refs: Tensor | Iterable[Tensor],
        std: Tensor | None = None,
        inside: Tensor | None = None,
        embedded: bool = False,
        own_std: Tensor | None = None,
    ) -> Aggregation:
        """Aggregate.

        Args:
            key: ``(N, C, H, W)`` features of the key frames.
            refs: ``(N, R, C, H, W)`` features, already warped onto the key frames. To save memory,
                they may come as an iterable of pieces along R.
            std: ``(N, R, H, W)`` uncertainty S of each flow, in pixels. The gate needs it.
            inside: ``(N, R, H, W)``, False for samples that get no weight.
            embedded: Whether the features come from :meth:`with_embedding`.
            own_std: ``(N, 1 + R)`` uncertainty of each frame itself, for a gate that uses it.
        """
        prior = self._prior(std, inside, own_std)
        weights: list[Tensor] = []
        total, done = key.new_zeros((), dtype=torch.float32), 0
        for piece in chain([key[:, None]], [refs] if isinstance(refs, Tensor) else refs):
            features, embedding = self._split(piece, embedded)
            scale = (torch.linalg.vector_norm(embedding, dim=2).square() + 1e-12).rsqrt()
            if weights and self.gate and std is None:
                raise InputError(
                    "The gate needs the flow's uncertainty; give it, or set gate=False"
                )
            if not weights:
                key_direction = embedding * scale[:, :, None]
            weight = ((embedding * key_direction).sum(2) * scale).exp()  # Eq. 5
            if prior is not None:
                weight = weight * prior[:, done : done + piece.shape[1]]  # Eq. 6
            total = total + (weight[:, :, None] * features).sum(1)  # Eq. 8
            weights.append(weight)
            done += piece.shape[1]
        norm = (joined := torch.cat(weights, dim=1)).sum(1, keepdim=True)
        return Aggregation(total / norm, joined / norm)

    def _prior(
        self, std: Tensor | None, inside: Tensor | None, own_std: Tensor | None
    ) -> Tensor | None:
        """Return the frames' ``(N, 1 + R, H, W)`` shares before their features are compared."""
        if not self.gate or std is None:
            return None if inside is None else _with_key(inside, True)
        # The gates stay logarithms until the softmax, so that they cannot all underflow.
        logits = self.log_gate(std, own_std)
        if inside is not None:
            logits = logits.where(_with_key(inside, True), -torch.inf)
        return logits.softmax(1)

    def _split(self, frames: Tensor, embedded: bool) -> tuple[Tensor, Tensor]:
        """Return the features of ``(N, T, C, H, W)`` frames, and their float32 embedding."""
        if embedded and self.embed_convs:
            features, embedding = frames.chunk(2, dim=2)
        else:
            features = frames
            embedding = self.embed_convs(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        return features, embedding.float()


@MODELS.register_module()
class RelativeAggregator(UncertaintyAggregator):
    """A gate that sets the frames against one another, and may distrust the key frame too.

    When the key frame is blurred all its flows look uncertain, and the paper's gate moves weight
    onto that very frame. Here frame j has a weight in proportion to
    ``exp(cos_j) / (1 + S_j)**power / (1 + U_j)**own_power``, where U is the uncertainty of a frame
    itself, as a :class:`VideoStream` measures it. The key frame takes the S of its surest
    reference, unless its U shows that it is not to blame: then it has S = 0.

    Args:
        power: How much the flow's uncertainty counts.
        own_power: How much a frame's own uncertainty counts. It plays no part in training.
        temperature: The unit of S and U, in pixels of the detector's input.
        **kwargs: Those of :class:`UncertaintyAggregator`.
    """

    def __init__(
        self, power: float = 1.0, own_power: float = 0.0, temperature: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(temperature=temperature, **kwargs)
        self.power, self.own_power = power, own_power
        self.uses_own_std = own_power != 0

    def log_gate(self, std: Tensor, own_std: Tensor | None = None) -> Tensor:
        doubt = (std / self.temperature).log1p()
        key_doubt, own = doubt.amin(1, keepdim=True), doubt.new_zeros(())
        if own_std is not None:
            own = (own_std / self.temperature).log1p()[..., None, None]
            blame = (own[:, :1] - own.median(1, keepdim=True).values) / _FULL_BLAME
            key_doubt = key_doubt * blame.clamp(0, 1)
        return -self.power * _with_key(doubt - key_doubt, 0) - self.own_power * own


def _with_key(values: Tensor, key_value: float) -> Tensor:
    """Put the key frame's value in front of the references' ``(N, R, H, W)`` values."""
    return F.pad(values, (0, 0, 0, 0, 1, 0), value=key_value)
