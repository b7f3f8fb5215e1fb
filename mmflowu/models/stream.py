"""Runs a video detector over frames as they arrive."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.chains import FlowChains
from mmflowu.models.fgfa import FGFA, Encoded
from mmflowu.structures import FlowField

if TYPE_CHECKING:  # It takes seconds to import, and flow alone has no need of it.
    from mmdet.structures import DetDataSample


@dataclass(frozen=True)
class Explanation:
    """How one frame's features came about.

    Attributes:
        window: The model's (past, future).
        offsets: How many frames later than it each of its R references is.
        field: The flow to each, if the model has any.
        weights: ``(1 + R, h, w)`` share of the frame itself and of each reference.
    """

    window: tuple[int, int]
    offsets: list[int]
    field: FlowField | None
    weights: Tensor


class _Member(NamedTuple):
    """A frame of the window, and the typical uncertainty of its flow to the frame before it."""

    encoded: Encoded
    link_std: Tensor | None


class VideoStream:
    """The sliding window of one video at a time.

    Each frame passes through the backbone once. Its result comes out when the future frames of
    its window have arrived, or its video ends.

    Args:
        model: The detector, in evaluation mode.
        explain: Give each result an :class:`Explanation`, as ``explanation``.

    Example:
        >>> stream = VideoStream(model.eval())
        >>> for frames, data_samples in batches:
        ...     results += stream.push(frames, data_samples)
        >>> results += stream.flush()
    """

    def __init__(self, model: FGFA, explain: bool = False) -> None:
        self.model = model
        self._explain = explain
        self._past, self._future = model.window
        self._fast = model.fast and any(model.window)
        aggregator = model.aggregator
        self._measures_frames = any(model.window) and aggregator.gate and aggregator.uses_own_std
        self._shot: object = None
        self._window: deque[_Member] = deque()
        self._waiting: deque[DetDataSample] = deque()  # Belong to the newest frames of `_window`.
        self._chains = self._new_chains()

    @torch.no_grad()
    def push(
        self, frames: Sequence[Tensor], data_samples: Sequence[DetDataSample]
    ) -> list[DetDataSample]:
        """Take the next frames, and return the results that are now complete, in order.

        Args:
            frames: ``(3, H, W)`` raw frames, resized for the detector.
            data_samples: One for each frame. No window spans a change of their ``video`` or
                ``shot``. A frame marked ``context_only`` lends its features, and gets no result.
        """
        results = []
        pairs = zip(frames, data_samples, strict=True)
        for shot, run in groupby(pairs, lambda pair: (pair[1].get('video'), pair[1].get('shot'))):
            if shot != self._shot:
                results += self.flush()
                self._shot = shot
            self._append(*zip(*run, strict=True))
            results += self._detect(len(self._waiting) - self._future)
        return results

    @torch.no_grad()
    def flush(self) -> list[DetDataSample]:
        """End the video, and return its remaining results."""
        results = self._detect(len(self._waiting))
        self._window.clear()
        self._chains = self._new_chains()
        return results

    def _new_chains(self) -> FlowChains | None:
        if self._fast and self.model.motion is not None:
            return FlowChains(self._past, self._future)
        return None

    def _append(self, frames: Sequence[Tensor], data_samples: Sequence[DetDataSample]) -> None:
        size = (self._window[0].encoded.frames if self._window else frames[0]).shape[-2:]
        for frame, sample in zip(frames, data_samples, strict=True):
            if frame.shape[-2:] != size:
                raise InputError(
                    f'{sample.get("img_path", "A frame")} is {tuple(frame.shape[-2:])} after '
                    f'resizing, but earlier frames of its video are {tuple(size)}'
                )
        batch = torch.stack(list(frames)).to(self.model.data_preprocessor.device)
        for encoded in self.model.encode(batch, embed=self._fast).split(1):
            steps = self._steps(encoded.frames)
            link_std = _typical_std(steps) if self._measures_frames else None
            self._window.append(_Member(encoded, link_std))
            if self._chains:
                self._chains.append(steps)
        self._waiting.extend(data_samples)

    def _steps(self, frame: Tensor) -> FlowField | None:
        """Return the flow from a new frame to the last and, for chains, back. None if unneeded."""
        if not (self._window and (self._chains or self._measures_frames)):
            return None
        last = self._window[-1].encoded.frames
        if self._chains and self._future:
            return self.model.motion(torch.cat([frame, last]), torch.cat([last, frame]))
        return self.model.motion(frame, last)

    def _own_std(self, members: list[int]) -> Tensor | None:
        """Return each frame's own uncertainty: that of the surer flow to a frame next to it.

        A blurred frame has no sure flow. Frames past the window are left out, so that the result
        does not depend on how many frames are pushed at once.
        """
        if not self._measures_frames or len(set(members)) == 1:
            return None
        own = []
        for index in members:
            links = [self._window[i].link_std for i in (index, index + 1) if i <= max(members)]
            own.append(torch.stack([std for std in links if std is not None]).amin())
        return torch.stack(own)[None]

    def _detect(self, count: int) -> list[DetDataSample]:
        """Detect in the oldest ``count`` waiting frames, and drop what no window needs any more."""
        keys, features, data_samples = [], [], []
        for _ in range(count):
            position = len(self._window) - len(self._waiting)
            sample = self._waiting.popleft()
            chained = self._chains.pop() if self._chains else None
            if not sample.get('context_only'):
                key, others = self._window[position].encoded, self._references(position)
                refs = [self._window[index].encoded for index in others]
                field = chained if self._chains else self.model.estimate(key, refs)
                own_std = self._own_std([position, *others])
                levels, weights, _ = self.model.aggregate(key, refs, field, own_std)
                if self._explain:
                    offsets = [index - position for index in others]
                    sample.explanation = Explanation(self.model.window, offsets, field, weights[0])
                keys.append(key.frames[0])
                features.append(levels)
                data_samples.append(sample)
            if position == self._past:
                self._window.popleft()
        if not keys:
            return []
        levels = tuple(torch.cat(maps) for maps in zip(*features, strict=True))
        return self.model.run_heads('predict', keys, levels, data_samples)

    def _references(self, key: int) -> list[int]:
        """Return the places in ``_window`` of a key frame's references, earliest first."""
        last = len(self._window) - 1
        span = [key + offset for offset in range(-self._past, self._future + 1) if offset]
        if self.model.ends == 'repeat' and not self._fast:
            return [min(max(index, 0), last) for index in span]
        return [index for index in span if 0 <= index <= last]


def _typical_std(steps: FlowField | None) -> Tensor | None:
    """Return the geometric mean of the first flow's uncertainty."""
    std = None if steps is None else steps[:1].std()
    return None if std is None else std.log().mean().exp()
