"""Flow-guided feature aggregation (Zhu et al., 2017) around an MMDetection detector.

Axes: N clips, T frames of each with the key frame first, R references, C channels, H x W pixels.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import torch
import torch.nn.functional as F
from mmengine.config import ConfigDict
from mmengine.model import BaseModel
from torch import Tensor

from mmflowu.errors import InputError, one_of
from mmflowu.models.flow import build_estimator
from mmflowu.ops import destinations, is_inside, sample
from mmflowu.registry import MODELS
from mmflowu.structures import FlowField

if TYPE_CHECKING:  # It takes seconds to import, and flow alone has no need of it.
    from mmdet.structures import DetDataSample

Levels = tuple[Tensor, ...]
Statistics = dict[str, Tensor]

_MAX_REACH = 500
_CPU_PIXELS, _GPU_PIXELS = 2_000_000, 20_000_000  # Of the references that one pass takes.


class Encoded(NamedTuple):
    """Frames after the backbone.

    Attributes:
        frames: ``(N, 3, H, W)`` raw frames.
        levels: ``(N, C, h, w)`` features of each level.
        padded_size: The (height, width) in pixels that the features cover.
        embedded: Whether the features carry their embedding.
    """

    frames: Tensor
    levels: Levels
    padded_size: tuple[int, int]
    embedded: bool = False

    def split(self, size: int) -> list[Encoded]:
        """Cut into batches of ``size`` frames."""
        parts = zip(*(x.split(size) for x in (self.frames, *self.levels)), strict=True)
        return [self._replace(frames=frames, levels=tuple(levels)) for frames, *levels in parts]


class Aggregated(NamedTuple):
    """Key frames, ready for the heads.

    Attributes:
        levels: ``(N, C, h, w)`` features of each level.
        weights: ``(N, 1 + R, h, w)`` share of the key and of each reference, on the first level.
        std: ``(N, R, h, w)`` uncertainty that the gate saw there.
    """

    levels: Levels
    weights: Tensor
    std: Tensor | None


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
        fast: Let a :class:`VideoStream` chain the flows between adjacent frames, and embed each
            frame once, before it is warped. Training is unaffected.
        sampling: 'exact', or 'mmtrack' for weights that learned MMTracking's shifted warp.
        border: A sample from outside the frame gets no weight ('ignore') or the edge's value
            ('repeat').
        ends: At a video's ends the window is shorter ('shorten'), or the end frame fills it
            ('repeat'). The fast mode always shortens it.
        init_cfg: MMEngine's initialisation config.
    """

    def __init__(
        self,
        detector: dict,
        motion: dict | str | None = None,
        aggregator: dict | None = None,
        window: Sequence[int] = (9, 9),
        freeze_motion: bool = False,
        fast: bool = False,
        sampling: str = 'exact',
        border: str = 'ignore',
        ends: str = 'shorten',
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg=init_cfg)
        if not (
            isinstance(window, Sequence)
            and len(window) == 2
            and all(isinstance(count, int) and 0 <= count <= _MAX_REACH for count in window)
        ):
            raise InputError(
                f'window must be two frame counts (past, future) up to {_MAX_REACH}, not {window!r}'
            )
        self.window = (window[0], window[1])
        self.fast = fast
        self.sampling = one_of('sampling', sampling, ('exact', 'mmtrack'))
        self.border = one_of('border', border, ('ignore', 'repeat'))
        self.ends = one_of('ends', ends, ('shorten', 'repeat'))
        self.detector = MODELS.build(ConfigDict({'_scope_': 'mmdet', **detector}))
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
        for clip, data_sample in zip(clips, data_samples, strict=True):
            keys, levels, _ = self._aggregate_clips([clip])
            results += self.run_heads('predict', keys, levels, [data_sample])
        return results

    def encode(self, frames: Tensor, embed: bool = False) -> Encoded:
        """Pass ``(N, 3, H, W)`` raw frames through the backbone, the neck and, if asked, on."""
        inputs = self.detector.data_preprocessor({'inputs': frames})['inputs']
        levels = tuple(self.detector.extract_feat(inputs))
        if embed:
            levels = tuple(map(self.aggregator.with_embedding, levels))
        return Encoded(frames, levels, inputs.shape[-2:], embed)

    def estimate(self, key: Encoded, refs: Sequence[Encoded]) -> FlowField | None:
        """Return the flow from N key frames to each of their references in turn (Eq. 3)."""
        if self.motion is None or not refs:
            return None
        fields = []
        for piece in _pieces(key, len(refs)):
            frames = [ref.frames for ref in refs[piece]]
            fields.append(self.motion(key.frames.repeat(len(frames), 1, 1, 1), torch.cat(frames)))
        return FlowField.cat(fields)

    def aggregate(
        self,
        key: Encoded,
        refs: Sequence[Encoded],
        field: FlowField | None,
        own_std: Tensor | None = None,
    ) -> Aggregated:
        """Warp the references along ``field``, as :meth:`estimate` orders it, and average.

        ``own_std`` goes to the aggregator.
        """
        if not refs and not key.embedded:
            alone = torch.ones_like(key.levels[0][:, :1], dtype=torch.float32)
            return Aggregated(tuple(x.float().contiguous() for x in key.levels), alone, None)
        levels = [
            self._aggregate_level(i, key, refs, field, own_std) for i in range(len(key.levels))
        ]
        return levels[0]._replace(levels=tuple(level.levels[0] for level in levels))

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

    def _aggregate_level(
        self,
        index: int,
        key: Encoded,
        refs: Sequence[Encoded],
        field: FlowField | None,
        own_std: Tensor | None,
    ) -> Aggregated:
        count, size = len(key.frames), key.levels[index].shape[-2:]

        def by_key(values: Tensor) -> Tensor:
            return values.unflatten(0, (-1, count)).transpose(0, 1)

        positions = std = inside = None
        if field is not None:
            stride = (key.padded_size[0] / size[0], key.padded_size[1] / size[1])
            local = field.resample(size, stride)
            positions = destinations(local.flow)
            if self.border == 'ignore':
                height, width = key.frames.shape[-2:]
                inside = by_key(is_inside(positions, (height / stride[0], width / stride[1])))
            if self.sampling == 'mmtrack':
                shrink = 1 - 1 / positions.new_tensor(size[::-1]).view(2, 1, 1)
                positions = (positions - 0.5) * shrink + 0.5
            if self.aggregator.gate:
                std = by_key(cast(Tensor, local.std()))

        def warped(piece: slice) -> Tensor:  # Eq. 4
            features = torch.cat([ref.levels[index] for ref in refs[piece]])
            if positions is not None:
                features = sample(features, positions[piece.start * count : piece.stop * count])
            return by_key(features)

        pieces = map(warped, _pieces(key, len(refs)))
        features, weights = self.aggregator(
            key.levels[index], pieces, std, inside, key.embedded, own_std
        )
        return Aggregated((features.contiguous(),), weights, std)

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
            frames = torch.stack([clips[index] for index in indices], dim=1)
            key, *refs = self.encode(frames.flatten(0, 1)).split(len(indices))
            result = self.aggregate(key, refs, self.estimate(key, refs))
            features.update(zip(indices, zip(*result.levels, strict=True), strict=True))
            for name, value in (self._statistics(result) if refs else {}).items():
                statistics[name].append(value)
        by_level = zip(*(features[index] for index in range(len(clips))), strict=True)
        return (
            [clip[0] for clip in clips],
            tuple(_stack_padded(maps) for maps in by_level),
            {name: torch.cat(values).mean() for name, values in statistics.items()},
        )

    @torch.no_grad()
    def _statistics(self, result: Aggregated) -> Statistics:
        statistics = {'key_weight': result.weights[:, 0]}
        if (std := result.std) is not None:
            statistics.update(flow_std=std, gate=self.aggregator.log_gate(std)[:, 1:].exp())
        return {name: values.flatten(1).mean(1) for name, values in statistics.items()}


def _pieces(key: Encoded, count: int) -> list[slice]:
    """Divide the references among passes. A GPU wants them all at once, and a CPU gains nothing."""
    budget = _CPU_PIXELS if key.frames.device.type == 'cpu' else _GPU_PIXELS
    step = max(budget // key.frames[:, 0].numel(), 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def _stack_padded(maps: Sequence[Tensor]) -> Tensor:
    height, width = (max(x.shape[axis] for x in maps) for axis in (-2, -1))
    return torch.stack([F.pad(x, (0, width - x.shape[-1], 0, height - x.shape[-2])) for x in maps])
