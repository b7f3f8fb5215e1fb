"""The fast mode's flow: from a frame to its whole window, by way of the frames in between."""

from collections import deque

import torch
from torch import Tensor

from mmflowu.models.flow import FlowEstimator
from mmflowu.structures import FlowField


class FlowChains:
    """Estimates two flows for each frame of one video, whatever the window, and chains them.

    A chain's covariance grows with each link, so the gate sees how far it may have drifted.
    """

    def __init__(self, motion: FlowEstimator, past: int, future: int) -> None:
        self._motion, self._past, self._future = motion, past, future
        self._last_frame: Tensor | None = None
        self._last_back: list[FlowField] = []
        # For each frame not yet popped: one batch of flows to the past, and a flow to each future.
        self._chains: deque[tuple[list[FlowField], list[FlowField]]] = deque()

    def append(self, frame: Tensor) -> None:
        """Take the next ``(1, 3, H, W)`` raw frame."""
        if (last := self._last_frame) is not None:
            pairs = [(frame, last)] * bool(self._past) + [(last, frame)] * bool(self._future)
            steps = self._motion(*map(torch.cat, zip(*pairs, strict=True)))
            if self._past:
                onward = [steps[:1].then(field) for field in self._last_back]
                self._last_back = [FlowField.cat([*onward, steps[:1]])[-self._past :]]
            if self._future:
                self._extend(steps[-1:])
        self._last_frame = frame
        self._chains.append((self._last_back, []))

    def pop(self) -> FlowField | None:
        """Return the flows from the oldest frame to the others in its window, earliest first."""
        back, ahead = self._chains.popleft()
        return FlowField.cat([*back, *ahead]) if back or ahead else None

    def _extend(self, step: FlowField) -> None:
        """Add the step to the new frame to every chain that should reach it."""
        *older, newest = [ahead for _, ahead in self._chains][-self._future :]
        if older:
            longer = FlowField.cat([ahead[-1] for ahead in older]).then(step)
            for index, ahead in enumerate(older):
                ahead.append(longer[index : index + 1])
        newest.append(step)
