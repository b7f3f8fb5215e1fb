"""The fast mode's flow: from a frame to its whole window, by way of the frames in between."""

from collections import deque

from mmflowu.structures import FlowField


class FlowChains:
    """Chains the flows between the adjacent frames of one video: two a frame, in any window.

    A chain's covariance grows with each link, so the gate sees how far it may have drifted.
    """

    def __init__(self, past: int, future: int) -> None:
        self._past, self._future = past, future
        self._last_back: list[FlowField] = []
        # For each frame not yet popped: one batch of flows to the past, and a flow to each future.
        self._chains: deque[tuple[list[FlowField], list[FlowField]]] = deque()

    def append(self, steps: FlowField | None) -> None:
        """Take the next frame: its flow to the last one and, given a future, that one's to it."""
        if steps is not None and self._past:
            onward = [steps[:1].then(field) for field in self._last_back]
            self._last_back = [FlowField.cat([*onward, steps[:1]])[-self._past :]]
        if steps is not None and self._future:
            self._extend(steps[1:])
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
