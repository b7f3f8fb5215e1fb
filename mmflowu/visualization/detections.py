"""Draws boxes on a frame."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np
from mmengine.structures import InstanceData

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = 0.618  # Steps of this size keep any number of hues well apart.


def draw_detections(
    image: np.ndarray,
    instances: InstanceData,
    classes: Sequence[str],
    min_score: float = 0.3,
    zoom: int = 1,
) -> np.ndarray:
    """Return a copy of a BGR frame with the boxes, names and scores of its detections.

    ``zoom`` enlarges the frame first, so that the names fit.
    """
    canvas = cv2.resize(image, None, fx=zoom, fy=zoom)
    thickness = max(1, round(min(canvas.shape[:2]) / 360))
    font_scale = 0.3 + 0.15 * thickness
    shown = zip(*(instances[key].tolist() for key in ('scores', 'labels', 'bboxes')), strict=True)
    for score, label, box in sorted(shown):
        if score < min_score:
            continue
        x1, y1, x2, y2 = (round(zoom * value) for value in box)
        colour = [255 * c for c in colorsys.hsv_to_rgb(label * _GOLDEN_RATIO % 1, 0.6, 1)]
        text = f'{classes[label]} {score:.2f}'
        (width, height), descent = cv2.getTextSize(text, _FONT, font_scale, 1)
        left, top = max(min(x1, canvas.shape[1] - width), 0), max(y1 - height - descent, 0)
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, thickness)
        cv2.rectangle(canvas, (left, top), (left + width, top + height + descent), colour, -1)
        cv2.putText(
            canvas, text, (left, top + height), _FONT, font_scale, (0, 0, 0), 1, cv2.LINE_AA
        )
    return canvas
