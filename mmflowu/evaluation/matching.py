"""Matches detections to ground truth, for all frames at once.

A *pair* is a detection and a ground-truth box of the same frame. Pairs are sorted by detection.
"""

import numpy as np

from mmflowu.annotations import ANY_CLASS, Annotations, Detections
from mmflowu.evaluation.boxes import extent, pair_with_ranges, paired_iou, paired_overlap
from mmflowu.evaluation.protocols import Protocol


class Matcher:
    """Judges one class's detections, which must come in order of falling score."""

    def __init__(self, annotations: Annotations, protocol: Protocol) -> None:
        self._annotations = annotations
        self._protocol = protocol
        self._offset = np.array([0, 0, 1, 1], np.float32) * protocol.corner_offset
        boxes, self._thresholds = protocol.truth(annotations)
        self._boxes = boxes + self._offset

    def judge(
        self, detections: Detections, label: int, ranges: list[tuple[np.ndarray, float]]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return, for each range, the ``(D,)`` true-positive flags and false-positive weights.

        Args:
            detections: All of class ``label``, best first.
            label: The class.
            ranges: For each, a ``(G,)`` mask of the boxes in it, and the weight of a false
                positive in a frame with no boxes.
        """
        count = len(detections.scores)
        own_class = self._annotations.labels == label
        nearby = own_class | (not self._protocol.own_class_only)
        det, box = _pairs(detections.frames, self._annotations, nearby)
        excused = self._in_ignored_region(detections, label)
        iou = paired_iou(detections.boxes[det] + self._offset, self._boxes[box])
        eligible = own_class[box] & (iou >= self._thresholds[box])

        verdicts: list[tuple[np.ndarray, np.ndarray]] = []
        for in_range, empty_weight in ranges:
            if not verdicts or self._protocol.ties_prefer_range:
                won, claimed = self._claim(det[eligible], box[eligible], iou[eligible], in_range)
            hit = np.zeros(count, bool)
            hit[won] = in_range[claimed]
            miss = np.full(count, empty_weight)
            paired, weights = _miss_weights(det, iou, in_range[box])
            miss[paired] = weights
            miss[won] = miss[excused] = 0
            verdicts.append((hit, miss))
        return verdicts

    def _in_ignored_region(self, detections: Detections, label: int) -> np.ndarray:
        """Return the indices of the detections that lie half or more inside one."""
        regions = self._annotations.ignored
        if regions is None:
            return np.empty(0, int)
        det, box = _pairs(detections.frames, regions, np.isin(regions.labels, (label, ANY_CLASS)))
        boxes = detections.boxes[det]
        return det[2 * paired_overlap(boxes, regions.boxes[box]) >= np.multiply(*extent(boxes))]

    def _claim(
        self, det: np.ndarray, box: np.ndarray, iou: np.ndarray, in_range: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Let each detection in turn claim its best free box. Return the winners and their boxes.

        Frames do not interact, so every round settles the leading pair of each frame.
        """
        preference = box
        if self._protocol.ties_prefer_range:
            preference = np.where(in_range[box], box - 2 * len(in_range), -box)
        frames = self._annotations.frames[box]
        pending = np.lexsort((preference, -iou, det, frames))
        settled = [pending[:0]]
        while len(pending):
            leads = np.diff(frames[pending], prepend=-1) != 0
            settled.append(pending[leads])
            lead = settled[-1][leads.cumsum() - 1]
            pending = pending[(det[pending] != det[lead]) & (box[pending] != box[lead])]
        winners = np.concatenate(settled)
        return det[winners], box[winners]


def _pairs(
    frames: np.ndarray, truth: Annotations, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pair the detections in ``frames`` with the ``chosen`` boxes of the same frames."""
    boxes = np.flatnonzero(chosen)
    per_frame = np.bincount(truth.frames[boxes], minlength=len(truth.frame_ids))
    det, box = pair_with_ranges(per_frame[frames], per_frame.cumsum()[frames])
    return det, boxes[box]


def _miss_weights(
    det: np.ndarray, iou: np.ndarray, in_range: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the detections that have pairs, and how much each counts as a false positive.

    A miss belongs to the range if its nearest box does. On a tie, both evaluators weigh it by the
    share of the boxes that are *outside* the range.
    """
    starts = np.flatnonzero(np.diff(det, prepend=-1))
    best_inside = np.maximum.reduceat(np.where(in_range, iou, -1), starts)
    best_outside = np.maximum.reduceat(np.where(in_range, -1, iou), starts)
    outside = np.add.reduceat(~in_range, starts, dtype=int) / np.diff(starts, append=len(det))
    return det[starts], np.where(best_inside == best_outside, outside, best_inside > best_outside)
