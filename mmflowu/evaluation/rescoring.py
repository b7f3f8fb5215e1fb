"""Seq-NMS (Han et al., 2016): boxes along a track share their scores."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mmflowu.annotations import Detections
from mmflowu.evaluation.boxes import pair_with_ranges, paired_iou

_LINK_IOU = 0.3  # The original 0.5 breaks the tracks of fast objects.


def seq_nms(detections: Detections, videos: np.ndarray) -> Detections:
    """Rescore detections. ``videos`` is that of each frame, and a video's frames are consecutive.

    Boxes of one class are linked where they overlap in adjacent frames. Again and again, the track
    with the highest total gives its mean score to its boxes, and is set aside. No box is removed:
    the detector has suppressed duplicates already, and doing so again loses objects in crowds.
    """
    scores = detections.scores.astype(float)
    order = np.lexsort((detections.labels, detections.frames))
    starts = np.flatnonzero(np.diff(videos[detections.frames[order]])) + 1
    for part in np.split(order, starts) if len(order) else []:
        scores[part] = _rescore(detections[part])
    return replace(detections, scores=scores)


def _rescore(video: Detections) -> np.ndarray:
    """Return the new scores of one video's detections, which are sorted by frame and label."""
    links, scores = _links(video), video.scores.astype(float)
    free = np.ones(len(scores), bool)
    while (links := links[:, free[links].all(0)]).size:
        totals, before = _best_tracks(video, links)
        # Groups with no link between them cannot affect one another, so each gives up a track.
        graph = coo_array((np.ones(links.shape[1]), links), shape=(len(free),) * 2)
        groups = connected_components(graph, directed=False)[1]
        ends = np.unique(links[1])
        ends = ends[np.argsort(-totals[ends], kind='stable')]
        for end in ends[np.unique(groups[ends], return_index=True)[1]]:
            track = [end]
            while before[track[-1]] >= 0:
                track.append(before[track[-1]])
            scores[track], free[track] = totals[end] / len(track), False
    return scores


def _links(video: Detections) -> np.ndarray:
    """Return the ``(2, E)`` pairs of a box and one of its class that it overlaps a frame later."""
    classes = int(video.labels.max()) + 2  # One more, for the label of dropped classes.
    keys = video.frames.astype(np.int64) * classes + video.labels
    low, high = (np.searchsorted(keys, keys + classes, side) for side in ('left', 'right'))
    first, second = pair_with_ranges(high - low, high)
    close = paired_iou(video.boxes[first], video.boxes[second]) > _LINK_IOU
    return np.stack([first, second])[:, close]


def _best_tracks(video: Detections, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the total of the best track that ends in each box, and the box before it or -1."""
    totals, before = video.scores.astype(float), np.full(len(video.scores), -1)
    starts = np.flatnonzero(np.diff(video.frames[links[0]])) + 1
    for first, second in np.split(links, starts, axis=1):
        order = np.argsort(-totals[first], kind='stable')
        reached, best = np.unique(second[order], return_index=True)
        before[reached] = first[order[best]]
        totals[reached] += totals[before[reached]]
    return totals, before
