"""Compares runs on the same annotations. A run is the list of its :class:`Verdicts`."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from mmflowu.evaluation.motion import MOTIONS
from mmflowu.evaluation.scoring import COUNT_THRESHOLD, Verdicts, precision_envelope, summarise
from mmflowu.evaluation.tables import markdown_table

Run = Sequence[Verdicts]
RECALLS = np.arange(1, 201) / 200


def false_positives_at(run: Run, true_positives: int) -> int:
    """Count the false positives at the highest threshold that gives this many true ones."""
    overall = [v for v in run if v.motion == 'all']
    if not true_positives:
        return 0
    hit_scores = np.sort(np.concatenate([v.ranked.scores[v.hit] for v in overall]))
    threshold = hit_scores[-true_positives]
    return int(sum(v.miss[v.ranked.scores >= threshold].sum() for v in overall))


def mean_precision(run: Run, motion: str) -> np.ndarray | None:
    """Return the precision at each of ``RECALLS``, averaged over the classes."""
    curves = []
    for v in run:
        if v.motion == motion and len(v.positives):
            found = np.arange(1, v.hit.sum() + 1)
            envelope = np.append(precision_envelope(found, v.miss.cumsum()[v.hit]), 0)
            curves.append(envelope[np.searchsorted(found / len(v.positives), RECALLS)])
    return np.mean(curves, axis=0) if curves else None


def draw_resamples(size: int, resamples: int, seed: int = 0) -> np.ndarray:
    """Return how often each resample holds each of ``size`` items, as ``(resamples, size)``."""
    return np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), resamples)


def resampled_map(run: Run, motion: str, videos: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the ``(B,)`` mAPs of B resamples, NaN for one that has no box in the range.

    Args:
        run: The run.
        motion: The range.
        videos: ``(F,)``, the video of each frame.
        counts: ``(B, V)``, how often each resample holds each video.
    """
    total, classes = np.zeros(len(counts)), np.zeros(len(counts))
    for v in run:
        if v.motion != motion or not len(v.positives):
            continue
        positives = counts @ np.bincount(videos[v.positives], minlength=counts.shape[1])
        hit_videos = videos[v.ranked.frames[v.hit]]
        # A miss matters only by its video and by the number of hits before it.
        misses = np.flatnonzero(v.miss > 0)
        slots, miss_videos = v.hit.cumsum()[misses], videos[v.ranked.frames[misses]]
        between = csr_array(
            (v.miss[misses], (slots, miss_videos)), shape=(len(hit_videos) + 1, counts.shape[1])
        )[:-1]
        for index in np.flatnonzero(positives):
            weights = counts[index, hit_videos]
            envelope = precision_envelope(weights.cumsum(), (between @ counts[index]).cumsum())
            total[index] += envelope @ weights / positives[index]
        classes += positives > 0
    return np.divide(total, classes, out=np.full(len(counts), np.nan), where=classes > 0)


def comparison_report(
    runs: Mapping[str, Run], protocol: str, videos: np.ndarray, scored: np.ndarray, resamples: int
) -> str:
    """Return Markdown that sets each run against the first. ``videos`` is that of each frame."""
    scores = {name: summarise(run, protocol) for name, run in runs.items()}
    base, *others = runs
    present = np.unique(videos[scored])
    counts = np.zeros((resamples, videos.max() + 1))
    counts[:, present] = draw_resamples(len(present), resamples)

    accuracy = [
        [
            'mAP (%)',
            base,
            *(cell for name in others for cell in (name, 'Difference', '95% interval')),
        ]
    ]
    for motion in MOTIONS:
        if (first := scores[base].mean_ap(motion)) is None:
            accuracy.append([motion] + ['-'] * (len(accuracy[0]) - 1))
            continue
        resampled = {name: resampled_map(run, motion, videos, counts) for name, run in runs.items()}
        row = [motion, f'{100 * first:.2f}']
        for name in others:
            value = scores[name].mean_ap(motion) or 0.0
            low, high = 100 * np.nanpercentile(resampled[name] - resampled[base], [2.5, 97.5])
            interval = f'{low:+.2f} to {high:+.2f}' if len(present) > 1 else '-'
            row += [f'{100 * value:.2f}', f'{100 * (value - first):+.2f}', interval]
        accuracy.append(row)

    shared = min(result.true_positives for result in scores.values())
    lines = {
        f'TP at score {COUNT_THRESHOLD}': [result.true_positives for result in scores.values()],
        f'FP at score {COUNT_THRESHOLD}': [result.false_positives for result in scores.values()],
        f'FP at {shared:,} TP': [false_positives_at(run, shared) for run in runs.values()],
    }
    tallies = [['Detections', base, *(cell for name in others for cell in (name, 'Variation (%)'))]]
    for title, (reference, *rest) in lines.items():
        rates = [f'{100 * (count / reference - 1):+.2f}' if reference else '-' for count in rest]
        cells = [
            cell for count, rate in zip(rest, rates, strict=True) for cell in (f'{count:,}', rate)
        ]
        tallies.append([title, f'{reference:,}', *cells])

    method = (
        f'Protocol {protocol}, on {scored.sum():,} frames of {len(present):,} videos. The '
        f'intervals are over {resamples:,} resamples of the videos, not over seeds.'
    )
    return '\n\n'.join([method, markdown_table(accuracy), markdown_table(tallies)]) + '\n'
