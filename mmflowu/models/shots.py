"""Finds a video's cuts, across which no features should be aggregated."""

import cv2
import numpy as np

_SIZE, _REACH, _PATCH = (48, 32), 5, (9, 9)  # In pixels of the thumbnails.
_FLAT = 4.0  # In grey levels. Keeps the noise of a blank frame from passing for a picture.
# Within a shot the mismatch is mostly below 0.3, and across a cut above 0.5.
_CUT = 0.45


class ShotCounter:
    """Numbers the shots of one video, from 0.

    In one shot, each patch of a frame fits some nearby place in the next far better than it fits
    the others. After a cut none stands out. Thumbnails hide blur and noise from this test, and
    normalising them hides a change of exposure.
    """

    def __init__(self) -> None:
        self._shot = 0
        self._last: np.ndarray | None = None

    def __call__(self, frame: np.ndarray) -> int:
        """Return the shot of the next BGR frame."""
        while min(frame.shape[:2]) >= 8 * _SIZE[1]:  # OpenCV halves far faster than it shrinks.
            frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        small = cv2.resize(frame, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        small = cv2.GaussianBlur(small - small.mean(), (0, 0), 1)
        small /= small.std() + _FLAT
        if self._last is not None and _mismatch(self._last, small) > _CUT:
            self._shot += 1
        self._last = small
        return self._shot


def _mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """Return the cost of the patches' best shifts, over that of an average shift."""
    padded = np.pad(second, ((_REACH, _REACH), (_REACH, _REACH), (0, 0)), mode='edge')
    rows = np.lib.stride_tricks.sliding_window_view(padded, first.shape)[:, :, 0]
    grey = np.full((1, 3), 1 / 3, np.float32)
    differences = (cv2.transform(cv2.absdiff(shift, first), grey) for row in rows for shift in row)
    costs = np.stack([cv2.blur(difference, _PATCH) for difference in differences])
    return float(costs.min(0).mean() / (costs.mean() + 0.05))
