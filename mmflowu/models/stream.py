"""Runs a video detector over frames as they arrive."""

from collections import deque
from collections.abc import Sequence
from itertools import groupby

import torch
from mmdet.structures import DetDataSample
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.fgfa import FGFA, Encoded


class VideoStream:
    """The sliding window of one video at a time.

    Each frame passes through the backbone once. Its result comes out when the future frames of
    its window have arrived, or its video ends. At a video's ends the window is shorter.

    Example:
        >>> stream = VideoStream(model.eval())
        >>> for frames, data_samples in batches:
        ...     results += stream.push(frames, data_samples)
        >>> results += stream.flush()
    """

    def __init__(self, model: FGFA) -> None:
        self.model = model
        self._past, self._future = model.window
        self._video: str | None = None
        self._window: deque[Encoded] = deque()
        self._waiting: deque[DetDataSample] = deque()  # Belong to the newest frames of `_window`.

    @torch.no_grad()
    def push(
        self, frames: Sequence[Tensor], data_samples: Sequence[DetDataSample]
    ) -> list[DetDataSample]:
        """Take the next frames, and return the results that are now complete, in order.

        Args:
            frames: ``(3, H, W)`` raw frames, resized for the detector.
            data_samples: One for each frame. A change of their ``video`` ends the video.
        """
        results = []
        pairs = zip(frames, data_samples, strict=True)
        for video, run in groupby(pairs, key=lambda pair: pair[1].get('video')):
            if video != self._video:
                results += self.flush()
                self._video = video
            self._append(*zip(*run, strict=True))
            results += self._detect(len(self._waiting) - self._future)
        return results

    @torch.no_grad()
    def flush(self) -> list[DetDataSample]:
        """End the video, and return its remaining results."""
        results = self._detect(len(self._waiting))
        self._window.clear()
        return results

    def _append(self, frames: Sequence[Tensor], data_samples: Sequence[DetDataSample]) -> None:
        size = (self._window[0].frames if self._window else frames[0]).shape[-2:]
        for frame, sample in zip(frames, data_samples, strict=True):
            if frame.shape[-2:] != size:
                raise InputError(
                    f'{sample.get("img_path", "A frame")} is {tuple(frame.shape[-2:])} after '
                    f'resizing, but earlier frames of its video are {tuple(size)}'
                )
        clips = torch.stack(list(frames)).to(self.model.data_preprocessor.device)[:, None]
        encoded = self.model.encode(clips)
        for frame, *levels in zip(*(x.split(1) for x in (clips, *encoded.levels)), strict=True):
            self._window.append(Encoded(frame, tuple(levels), encoded.padded_size))
        self._waiting.extend(data_samples)

    def _detect(self, count: int) -> list[DetDataSample]:
        """Detect in the oldest ``count`` waiting frames, and drop what no window needs any more."""
        if count <= 0:
            return []
        first = len(self._window) - len(self._waiting)
        positions = range(first, first + count)
        features = [self.model.aggregate(self._clip(position))[0] for position in positions]
        levels = tuple(torch.cat(maps) for maps in zip(*features, strict=True))
        keys = [self._window[position].frames[0, 0] for position in positions]
        data_samples = [self._waiting.popleft() for _ in positions]
        while len(self._window) > len(self._waiting) + self._past:
            self._window.popleft()
        return self.model.run_heads('predict', keys, levels, data_samples)

    def _clip(self, key: int) -> Encoded:
        span = range(max(key - self._past, 0), min(key + self._future + 1, len(self._window)))
        members = [self._window[key], *(self._window[index] for index in span if index != key)]
        frames = torch.cat([member.frames for member in members], dim=1)
        by_level = zip(*(member.levels for member in members), strict=True)
        levels = tuple(torch.cat(maps, dim=1) for maps in by_level)
        return Encoded(frames, levels, members[0].padded_size)
