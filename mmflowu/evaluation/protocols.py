"""The points on which the two published ImageNet VID evaluators differ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmflowu.annotations import Annotations
from mmflowu.errors import InputError, one_of
from mmflowu.evaluation.boxes import extent


@dataclass(frozen=True)
class Protocol:
    """One evaluator's rules.

    Attributes:
        truth: Gives the ground-truth boxes as they are compared, and the IoU that each demands.
        corner_offset: Added to the x2 and y2 of every box before it is compared.
        own_class_only: Whether a false positive's weight depends only on boxes of its class.
        ties_prefer_range: At equal IoU the first in-range box wins, and failing that the last
            box. Otherwise the first box wins.
    """

    truth: Callable[[Annotations], tuple[np.ndarray, np.ndarray]]
    corner_offset: int
    own_class_only: bool
    ties_prefer_range: bool


def _fgfa_truth(annotations: Annotations) -> tuple[np.ndarray, np.ndarray]:
    width, height = extent(annotations.boxes)
    return annotations.boxes, np.minimum(0.5, width * height / ((width + 10) * (height + 10)))


def _mega_truth(annotations: Annotations) -> tuple[np.ndarray, np.ndarray]:
    if len(annotations.boxes) and annotations.sizes[annotations.frames].min() < 1:
        raise InputError("The protocol 'mega' needs the frames' sizes, which the annotations lack")
    last_pixel = np.tile(annotations.sizes[annotations.frames] - 1, 2)
    boxes = annotations.boxes.clip(0, last_pixel).astype(np.float32)
    return boxes, np.full(len(boxes), 0.5)


PROTOCOLS = {
    'fgfa': Protocol(_fgfa_truth, corner_offset=0, own_class_only=False, ties_prefer_range=False),
    'mega': Protocol(_mega_truth, corner_offset=1, own_class_only=True, ties_prefer_range=True),
}


def at_iou(threshold: float) -> Protocol:
    """Return the rules of plain AP, which demands one IoU of every box."""

    def truth(annotations: Annotations) -> tuple[np.ndarray, np.ndarray]:
        return annotations.boxes, np.full(len(annotations.boxes), threshold)

    return Protocol(truth, corner_offset=0, own_class_only=True, ties_prefer_range=False)


def get_protocol(name: str | Protocol) -> Protocol:
    """Look a protocol up, if it is given by name."""
    return name if isinstance(name, Protocol) else PROTOCOLS[one_of('protocol', name, PROTOCOLS)]
