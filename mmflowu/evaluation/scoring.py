"""mAP over all, fast, medium and slow objects, with the counts of true and false positives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mmflowu.annotations import Annotations, Detections
from mmflowu.evaluation.matching import Matcher
from mmflowu.evaluation.motion import MOTION_RANGES, motion_iou
from mmflowu.evaluation.protocols import get_protocol

COUNT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Scores:
    """The result of one protocol. APs are fractions.

    Attributes:
        protocol: The protocol's name.
        ap: For 'all' and each motion range, the AP of every class that has a box in it.
        true_positives: Among detections that score ``COUNT_THRESHOLD`` or more.
        false_positives: Likewise.
    """

    protocol: str
    ap: dict[str, dict[str, float]]
    true_positives: int
    false_positives: int

    def mean_ap(self, motion: str = 'all') -> float | None:
        """Return the mean over the classes, or None if the range has no boxes."""
        values = self.ap[motion].values()
        return sum(values) / len(values) if values else None

    def to_dict(self) -> dict[str, Any]:
        """Return the form that is saved as JSON."""
        return {
            'protocol': self.protocol,
            'mAP': self.mean_ap(),
            **{f'mAP_{motion}': self.mean_ap(motion) for motion in MOTION_RANGES},
            'TP': self.true_positives,
            'FP': self.false_positives,
            'AP': self.ap['all'],
        }


def score(
    annotations: Annotations,
    detections: Detections,
    protocol: str = 'fgfa',
    scored_frames: np.ndarray | None = None,
) -> Scores:
    """Score detections.

    Args:
        annotations: The ground truth. The motion ranges need a track id on every box.
        detections: The detections.
        protocol: 'fgfa' or 'mega'.
        scored_frames: An ``(F,)`` mask, to score some frames only. The others still inform the
            motion IoU.
    """
    matcher = Matcher(annotations, get_protocol(protocol))
    if scored_frames is None:
        scored_frames = np.ones(len(annotations.frame_ids), bool)
    ranges = _ranges(annotations, scored_frames)
    is_scored = scored_frames[detections.frames]

    ap: dict[str, dict[str, float]] = {name: {} for name in ('all', *MOTION_RANGES)}
    true_positives = false_positives = 0
    for label, name in enumerate(annotations.classes):
        ranked = _rank(detections[np.flatnonzero((detections.labels == label) & is_scored)])
        verdicts = matcher.judge(ranked, label, list(ranges.values()))
        for (motion, (in_range, _)), (hit, miss) in zip(ranges.items(), verdicts, strict=True):
            if positives := int(in_range[annotations.labels == label].sum()):
                ap[motion][name] = average_precision(hit, miss, positives)
        counted = verdicts[0][0][ranked.scores >= COUNT_THRESHOLD]
        true_positives += int(counted.sum())
        false_positives += int((~counted).sum())
    return Scores(protocol, ap, true_positives, false_positives)


def average_precision(hit: np.ndarray, miss: np.ndarray, positives: int) -> float:
    """Return the area under the precision envelope, from the ranked detections' verdicts."""
    found = np.arange(1, np.count_nonzero(hit) + 1)
    precision = found / (found + miss.cumsum()[hit])
    return float(np.maximum.accumulate(precision[::-1]).sum() / positives)


def _ranges(
    annotations: Annotations, scored_frames: np.ndarray
) -> dict[str, tuple[np.ndarray, float]]:
    """Return each range's mask of boxes, and its weight for a false positive in an empty frame."""
    scored = scored_frames[annotations.frames]
    ranges = {'all': (scored, 1.0)}
    motion = motion_iou(annotations)
    if scored.any() and not np.isnan(motion[scored]).any():
        # The official table of motion IoUs holds one 0 for each empty frame.
        empty = scored_frames.sum() - len(np.unique(annotations.frames[scored]))
        for name, (low, high) in MOTION_RANGES.items():
            in_range = scored & (motion >= low) & (motion <= high)
            ranges[name] = in_range, (in_range.sum() + empty * (low == 0)) / (scored.sum() + empty)
    return ranges


def _rank(detections: Detections) -> Detections:
    """Sort by falling score. Ties go by frame and box, so the input's order has no effect."""
    order = np.argsort(-detections.scores)
    same = np.diff(detections.scores[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))[: len(order)]
    ties = detections[order[tied]]
    order[tied] = order[tied][np.lexsort((*ties.boxes.T[::-1], ties.frames, -ties.scores))]
    return detections[order]
