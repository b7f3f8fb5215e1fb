"""Motion IoU, which sorts objects into fast, medium and slow."""

import numpy as np

from mmflowu.annotations import NO_TRACK, Annotations
from mmflowu.evaluation.boxes import paired_iou

# Both ends are inclusive, so a box exactly on a boundary is in two ranges.
MOTION_RANGES = {'fast': (0.0, 0.7), 'medium': (0.7, 0.9), 'slow': (0.9, 1.0)}
MOTIONS = ('all', *MOTION_RANGES)
_REACH = 10


def motion_iou(annotations: Annotations) -> np.ndarray:
    """Return each box's mean IoU with its own track in the 10 frames before and after it.

    A box with no such neighbour gets 1, and one with no track gets NaN. Frame ids only give
    the order, so gaps in their numbering change nothing.
    """
    videos = annotations.videos[annotations.frames]
    in_order = np.lexsort((annotations.frame_ids, annotations.videos))
    times = np.argsort(in_order)[annotations.frames]
    order = np.lexsort((times, annotations.tracks, videos))
    videos, times = videos[order], times[order]
    tracks, boxes = annotations.tracks[order], annotations.boxes[order]

    total, count = np.zeros(len(order)), np.zeros(len(order))
    for step in range(1, _REACH + 1):
        early, late = np.s_[:-step], np.s_[step:]
        near = (videos[early] == videos[late]) & (tracks[early] == tracks[late])
        near &= times[late] - times[early] <= _REACH
        iou = near * paired_iou(boxes[early], boxes[late])
        for side in (early, late):
            total[side] += iou
            count[side] += near

    motion = np.empty(len(order))
    motion[order] = np.divide(total, count, out=np.ones(len(order)), where=count > 0)
    motion[annotations.tracks == NO_TRACK] = np.nan
    return motion
