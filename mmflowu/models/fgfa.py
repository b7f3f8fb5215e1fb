"""Flow-guided feature aggregation (Zhu et al., 2017) around an MMDetection detector.

Axes: N clips, T frames of each with the key frame first, C channels, H x W pixels or cells.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmdet.structures import DetDataSample
from mmengine.model import BaseModel
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.flow import build_estimator
from mmflowu.ops import warp
from mmflowu.registry import MODELS

Levels = tuple[Tensor, ...]
Statistics = dict[str, Tensor]


class Encoded(NamedTuple):
    """Clips after the backbone.

    Attributes:
        frames: ``(N, T, 3, H, W)`` raw frames.
        levels: ``(N, T, C, h, w)`` features of each level.
        padded_size: The (height, width) in pixels that the features cover.
    """

    frames: Tensor
    levels: Levels
    padded_size: tuple[int, int]


@MODELS.register_module()
class FGFA(BaseModel):
    """A video detector whose heads run on features aggregated over neighbouring frames.

    It holds nothing about any video: :class:`VideoStream` runs it over one.

    Args:
        detector: An MMDetection detector, with its own ``data_preprocessor``.
        motion: A :class:`FlowEstimator`, or a preset's name. None leaves the frames unaligned.
        aggregator: An :class:`UncertaintyAggregator`. None is the single-frame detector.
        window: How many past and future frames a key frame sees. Testing uses all of them, and
            training draws its references from them.
        freeze_motion: Keep the detection loss from changing the flow estimator.
        init_cfg: MMEngine's initialisation config.
    """

    def __init__(
        self,
        detector: dict,
        motion: dict | str | None = None,
        aggregator: dict | None = None,
        window: Sequence[int] = (9, 9),
        freeze_motion: bool = False,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg=init_cfg)
        if not (
            isinstance(window, Sequence)
            and len(window) == 2
            and all(isinstance(count, int) and count >= 0 for count in window)
        ):
            raise InputError(f'window must be two frame counts (past, future), not {window!r}')
        self.window = (window[0], window[1])
        self.detector = MODELS.build({'_scope_': 'mmdet', **detector})
        self.motion: Any = build_estimator(motion) if motion else None
        self.aggregator: Any = MODELS.build(aggregator) if aggregator else None

        if self.aggregator is None:
            if self.motion is not None or any(window):
                raise InputError('FGFA with no aggregator needs motion=None and window=(0, 0)')
        elif self.aggregator.gate and (self.motion is None or not self.motion.has_covariance):
            raise InputError(
                "The aggregator's gate needs a motion that gives a covariance; "
                'choose one, or set aggregator.gate=False'
            )
        if freeze_motion and self.motion is not None:
            self.motion.requires_grad_(False)

    def forward(
        self, inputs: Sequence[Tensor], data_samples: list[DetDataSample], mode: str = 'predict'
    ) -> dict[str, Any] | list[DetDataSample]:
        """Call :meth:`loss` or :meth:`predict`."""
        if mode not in ('loss', 'predict'):
            raise InputError(f"FGFA has the modes 'loss' and 'predict', not {mode!r}")
        return getattr(self, mode)(inputs, data_samples)

    def loss(self, clips: Sequence[Tensor], data_samples: list[DetDataSample]) -> dict[str, Any]:
        """Return the detector's losses on the key frames, and the gate's statistics to log.

        Args:
            clips: ``(T, 3, H, W)`` raw frames each, of any sizes.
            data_samples: One for each key frame.
        """
        keys, levels, statistics = self._aggregate_clips(clips)
        return {**self.run_heads('loss', keys, levels, data_samples), **statistics}

    def predict(
        self, clips: Sequence[Tensor], data_samples: list[DetDataSample]
    ) -> list[DetDataSample]:
        """Detect objects in the key frames. The arguments are those of :meth:`loss`."""
        results = []
        for clip, sample in zip(clips, data_samples, strict=True):
            keys, levels, _ = self._aggregate_clips([clip])
            results += self.run_heads('predict', keys, levels, [sample])
        return results

    def encode(self, clips: Tensor) -> Encoded:
        """Pass ``(N, T, 3, H, W)`` raw frames through the backbone and the neck."""
        inputs = self.detector.data_preprocessor({'inputs': clips.flatten(0, 1)})['inputs']
        levels = tuple(x.unflatten(0, clips.shape[:2]) for x in self.detector.extract_feat(inputs))
        return Encoded(clips, levels, inputs.shape[-2:])

    def aggregate(self, clips: Encoded) -> tuple[Levels, Statistics]:
        """Return the key frames' ``(N, C, h, w)`` features, and ``(N,)`` statistics of the gate."""
        frames = clips.frames
        pairs = (len(frames), frames.shape[1] - 1)
        if pairs[1] == 0:
            return tuple(level[:, 0] for level in clips.levels), {}
        field = None
        if self.motion is not None:
            keys = frames[:, 0].repeat_interleave(pairs[1], dim=0)
            field = self.motion(keys, frames[:, 1:].flatten(0, 1))  # Eq. 3

        levels = []
        statistics: Statistics = {}
        for level in clips.levels:
            refs, std, inside = level[:, 1:], None, None
            if field is not None:
                size = level.shape[-2:]
                stride = (clips.padded_size[0] / size[0], clips.padded_size[1] / size[1])
                frame_size = (frames.shape[-2] / stride[0], frames.shape[-1] / stride[1])
                local = field.resample(size, stride)
                refs, inside = warp(refs.flatten(0, 1), local.flow, frame_size)
                refs, inside = refs.unflatten(0, pairs), inside.unflatten(0, pairs)
                if self.aggregator.gate:
                    std = local.std().unflatten(0, pairs)
            features, weights = self.aggregator(level[:, 0], refs, std, inside)
            levels.append(features)
            statistics = statistics or self._statistics(weights, std)
        return tuple(levels), statistics

    def run_heads(
        self, method: str, keys: Sequence[Tensor], levels: Levels, data_samples: list[DetDataSample]
    ) -> Any:
        """Call the detector's own ``loss`` or ``predict``, on ``levels`` in place of its features.

        ``keys`` are the ``(3, H, W)`` raw key frames, from which it takes the padded sizes.
        """
        batch = self.detector.data_preprocessor({'inputs': keys, 'data_samples': data_samples})
        stand_in = copy.copy(self.detector)  # Shares every layer, and leaves the original alone.
        stand_in.extract_feat = lambda _: levels
        return getattr(stand_in, method)(batch['inputs'], batch['data_samples'])

    def _aggregate_clips(self, clips: Sequence[Tensor]) -> tuple[list[Tensor], Levels, Statistics]:
        """Return the key frames, their batched features, and the mean statistics.

        Clips of different shapes are aggregated apart and padded afterwards. Padding them first
        would make a clip's features depend on the rest of its batch.
        """
        if any(self.window) and any(clip.ndim != 4 for clip in clips):
            raise InputError(
                'FGFA was given single frames, and needs clips of shape (T, 3, H, W). To run it '
                "over a video, use VideoStream, or test_cfg=dict(type='mmflowu.StreamTestLoop')"
            )
        clips = [clip if clip.ndim == 4 else clip[None] for clip in clips]
        groups = defaultdict(list)
        for index, clip in enumerate(clips):
            groups[clip.shape].append(index)

        features: dict[int, Levels] = {}
        statistics = defaultdict(list)
        for indices in groups.values():
            levels, values = self.aggregate(self.encode(torch.stack([clips[i] for i in indices])))
            features.update(zip(indices, zip(*levels, strict=True), strict=True))
            for name, value in values.items():
                statistics[name].append(value)
        by_level = zip(*(features[index] for index in range(len(clips))), strict=True)
        return (
            [clip[0] for clip in clips],
            tuple(_stack_padded(maps) for maps in by_level),
            {name: torch.cat(values).mean() for name, values in statistics.items()},
        )

    @torch.no_grad()
    def _statistics(self, weights: Tensor, std: Tensor | None) -> Statistics:
        statistics = {'key_weight': weights[:, 0]}
        if std is not None:
            statistics.update(flow_std=std, gate=self.aggregator.log_gate(std).exp())
        return {name: values.flatten(1).mean(1) for name, values in statistics.items()}


def _stack_padded(maps: Sequence[Tensor]) -> Tensor:
    height, width = (max(x.shape[axis] for x in maps) for axis in (-2, -1))
    return torch.stack([F.pad(x, (0, width - x.shape[-1], 0, height - x.shape[-2])) for x in maps])
