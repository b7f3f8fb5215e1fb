"""mAP over all, fast, medium and slow objects, with the counts of true and false positives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmflowu.annotations import Annotations, Detections
from mmflowu.evaluation.matching import Matcher
from mmflowu.evaluation.motion import MOTION_RANGES, MOTIONS, motion_iou
from mmflowu.evaluation.protocols import Protocol, get_protocol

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


@dataclass(frozen=True)
class Verdicts:
    """What became of one class's detections in one motion range, best first.

    Attributes:
        name: The class.
        motion: 'all', or the range.
        ranked: The D detections.
        hit: ``(D,)``, whether each is a true positive.
        miss: ``(D,)``, how much each counts as a false one.
        positives: The frame of each ground-truth box in the range.
    """

    name: str
    motion: str
    ranked: Detections
    hit: np.ndarray
    miss: np.ndarray
    positives: np.ndarray


def judge(
    annotations: Annotations,
    detections: Detections,
    protocol: str | Protocol = 'fgfa',
    scored_frames: np.ndarray | None = None,
) -> Iterator[Verdicts]:
    """Match the detections, one class at a time.

    Args:
        annotations: The ground truth. The motion ranges need a track id on every box.
        detections: The detections.
        protocol: 'fgfa', 'mega', or other rules.
        scored_frames: An ``(F,)`` mask, to score some frames only. The others still inform the
            motion IoU.
    """
    matcher = Matcher(annotations, get_protocol(protocol))
    if scored_frames is None:
        scored_frames = np.ones(len(annotations.frame_ids), bool)
    ranges = _ranges(annotations, scored_frames)
    is_scored = scored_frames[detections.frames]
    for label, name in enumerate(annotations.classes):
        ranked = _rank(detections[np.flatnonzero((detections.labels == label) & is_scored)])
        verdicts = matcher.judge(ranked, label, list(ranges.values()))
        for (motion, (in_range, _)), (hit, miss) in zip(ranges.items(), verdicts, strict=True):
            positives = annotations.frames[in_range & (annotations.labels == label)]
            yield Verdicts(name, motion, ranked, hit, miss, positives)


def summarise(all_verdicts: Iterable[Verdicts], protocol: str) -> Scores:
    """Reduce the results of :func:`judge` to scores."""
    ap: dict[str, dict[str, float]] = {name: {} for name in MOTIONS}
    true_positives = false_positives = 0
    for v in all_verdicts:
        if len(v.positives):
            ap[v.motion][v.name] = average_precision(v.hit, v.miss, len(v.positives))
        if v.motion == 'all':
            counted = v.ranked.scores >= COUNT_THRESHOLD
            true_positives += int(v.hit[counted].sum())
            false_positives += int(v.miss[counted].sum())
    return Scores(protocol, ap, true_positives, false_positives)


def score(
    annotations: Annotations,
    detections: Detections,
    protocol: str = 'fgfa',
    scored_frames: np.ndarray | None = None,
) -> Scores:
    """Score detections. The arguments are those of :func:`judge`."""
    return summarise(judge(annotations, detections, protocol, scored_frames), protocol)


def precision_envelope(found: np.ndarray, false: np.ndarray) -> np.ndarray:
    """Return the best precision from each point on, given the running counts there."""
    precision = found / np.maximum(found + false, np.finfo(float).tiny)
    return np.maximum.accumulate(precision[::-1])[::-1]


def average_precision(hit: np.ndarray, miss: np.ndarray, positives: int) -> float:
    """Return the area under the precision envelope, from the ranked detections' verdicts."""
    found = np.arange(1, np.count_nonzero(hit) + 1)
    return float(precision_envelope(found, miss.cumsum()[hit]).sum() / positives)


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
    # One integer for score and frame sorts several times faster than six columns do.
    score_ranks = np.unique(-detections.scores, return_inverse=True)[1]
    keys = score_ranks.astype(np.int64) << 32 | detections.frames
    order = np.argsort(keys)
    same = np.diff(keys[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    ties = order[tied]
    order[tied] = ties[np.lexsort((*detections.boxes[ties].T[::-1], keys[ties]))]
    return detections[order]
