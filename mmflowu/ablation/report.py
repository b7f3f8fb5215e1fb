"""Sets variants against a baseline, over seeds, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmflowu.evaluation.comparison import Run, draw_resamples, resampled_map
from mmflowu.evaluation.scoring import COUNT_THRESHOLD
from mmflowu.evaluation.tables import markdown_table

_RESAMPLES = 1000
Row = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """Variants on one set of videos.

    Attributes:
        runs: By name, a variant's verdicts for each seed.
        strict_runs: The same at IoU 0.75.
        baseline: The name of the variant against which the others are set.
        videos: The video of each frame.
    """

    runs: Mapping[str, Sequence[Run]]
    strict_runs: Mapping[str, Sequence[Run]]
    baseline: str
    videos: np.ndarray


def summarise_study(study: Study) -> dict[str, Row]:
    """Return each variant's figures in percent, as means over the seeds.

    A triple is an estimate and its 95% interval, for which videos and seeds are both resampled.
    """
    base = study.runs[study.baseline]
    # The first row of each is the sample itself.
    videos, seeds = (
        np.vstack([np.ones(size), draw_resamples(size, _RESAMPLES, seed)])
        for seed, size in enumerate((study.videos.max() + 1, len(base)))
    )

    def maps(runs: Sequence[Run], motion: str, counts: np.ndarray = videos[:1]) -> np.ndarray:
        return 100 * np.array([resampled_map(run, motion, study.videos, counts) for run in runs])

    def over_seeds(values: np.ndarray) -> np.ndarray:
        return (values.T * seeds).mean(1)

    recalls = [_true_positives(run, study.videos, videos) for run in base]

    def false_positives(runs: Sequence[Run]) -> np.ndarray:
        pairs = zip(runs, recalls, strict=True)
        return over_seeds(np.array([_false_at(run, study.videos, videos, n) for run, n in pairs]))

    base_map, base_false = over_seeds(maps(base, 'all', videos)), false_positives(base)
    rows = {}
    for name, runs in study.runs.items():
        overall = maps(runs, 'all', videos)
        with np.errstate(divide='ignore', invalid='ignore'):
            false_change = 100 * (false_positives(runs) / base_false - 1)
        rows[name] = {
            'mAP': overall[:, 0].mean(),
            'mAP_by_seed': overall[:, 0].tolist(),
            'mAP_fast': _finite(maps(runs, 'fast').mean()),
            'mAP_75': maps(study.strict_runs[name], 'all').mean(),
            'gain': _with_interval(over_seeds(overall) - base_map),
            'false_positive_change': _with_interval(false_change),
        }
    return rows


def study_table(rows: dict[str, Row], baseline: str) -> str:
    """Lay out the result of :func:`summarise_study`."""

    def triple(values: list[float | None], digits: int) -> str:
        if values[0] is not None and len(set(values)) == 1:  # One video and one seed.
            return f'{values[0]:+.{digits}f}'
        estimate, low, high = ('?' if v is None else f'{v:+.{digits}f}' for v in values)
        return '-' if values[0] is None else f'{estimate} ({low} to {high})'

    table = [['', 'mAP', 'Fast', 'IoU 0.75', 'Gain in mAP', 'FP at equal recall (%)']]
    for name, row in rows.items():
        scores = [row[key] for key in ('mAP', 'mAP_fast', 'mAP_75')]
        changes = [triple(row['gain'], 1), triple(row['false_positive_change'], 0)]
        cells = ['-' if score is None else f'{score:.1f}' for score in scores]
        table.append([name, *cells, *(['baseline', ''] if name == baseline else changes)])
    return markdown_table(table)


def _pooled(run: Run, videos: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the score, hit, miss and video of all classes' detections, best first."""
    parts = [
        (v.ranked.scores, v.hit, v.miss, videos[v.ranked.frames]) for v in run if v.motion == 'all'
    ]
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(-columns[0], kind='stable')
    return tuple(column[order] for column in columns)


def _true_positives(run: Run, videos: np.ndarray, counts: np.ndarray) -> np.ndarray:
    scores, hit, _, video = _pooled(run, videos)
    return counts[:, video[hit & (scores >= COUNT_THRESHOLD)]].sum(1)


def _false_at(run: Run, videos: np.ndarray, counts: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Count each resample's false positives up to ``found`` true ones; infinite if never."""
    _, hit, miss, video = _pooled(run, videos)
    result = np.full(len(counts), np.inf)
    for index, (weights, target) in enumerate(zip(counts, found, strict=True)):
        end = np.searchsorted((weights[video] * hit).cumsum(), target)
        if end < len(hit):
            result[index] = weights[video[:end]] @ miss[:end]
    return result


def _with_interval(values: np.ndarray) -> list[float | None]:
    # A resample that is not a number never reached the recall, and so ranks as the worst.
    ranked = np.where(np.isnan(values[1:]), np.inf, values[1:])
    return [_finite(v) for v in (values[0], *np.percentile(ranked, [2.5, 97.5], method='nearest'))]


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
