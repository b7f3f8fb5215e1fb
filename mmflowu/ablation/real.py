"""Runs the variants of a video detector on real videos, clean and degraded."""

import copy
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.ops import nms
from mmdet.structures import DetDataSample
from torch import Tensor

from mmflowu.ablation.controls import KeyWeightControl
from mmflowu.ablation.real_videos import RealVideo, degrade
from mmflowu.ablation.report import Study
from mmflowu.annotations import Annotations, Detections, FrameAnnotation
from mmflowu.apis import VideoDetInferencer
from mmflowu.apis.detection_files import MIN_SCORE
from mmflowu.apis.detectors import WRAPPER
from mmflowu.apis.preparing import prepare
from mmflowu.evaluation.protocols import at_iou
from mmflowu.evaluation.scoring import judge
from mmflowu.fileio.files import atomic_write
from mmflowu.fileio.frames import DEFAULT_RATE, footage_of
from mmflowu.models import FGFA, UncertaintyAggregator, VideoStream
from mmflowu.registry import MODELS

BASELINE, _SINGLE, _DEFAULT = 'Flow, no gate', 'Single frame', 'Relative gate'
_EVERY = 3  # Each seed scores every third frame, from its own number on.


def study_real(
    inferencer: VideoDetInferencer, videos: list[RealVideo], root: Path, folder: Path, seeds: int
) -> dict[str, Study]:
    """Return studies of the clean videos, and of the degraded.

    Each video is a class of its own. Its detections are kept in ``folder``, and used again.
    """
    variants = _variants(inferencer.model)
    conditions: dict[str, list] = {'clean': [None], 'degraded': list(range(seeds))}
    frames: list[FrameAnnotation] = []
    saved = []
    for label, video in enumerate(videos):
        path = folder / f'{video.name}-{seeds}.npz'
        if not path.exists():
            print(f'Detecting in {video.name}', flush=True)
            found = dict(_detect(inferencer, variants, video, root, [None, *range(seeds)]))
            with atomic_write(path) as file:
                np.savez(file, allow_pickle=False, **found)
        saved.append((len(frames), dict(np.load(path))))
        for index, truth in enumerate(video.truth(root)):
            objects = tuple(instance._replace(label=label) for instance in truth.instances)
            frames.append(truth._replace(video=video.name, frame_id=index, instances=objects))
    annotations = Annotations.from_frames(frames, [video.name for video in videos])

    def verdicts(name: str, seed: int | None, iou: float) -> list:
        rows = [found[f'{name}/{seed}'] + [start, 0, 0, 0, 0, 0] for start, found in saved]
        labels = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
        table = np.concatenate(rows)
        detections = Detections(table[:, 0].astype(int), table[:, 1:5], table[:, 5], labels)
        scored = annotations.frame_ids % _EVERY == (seed or 0) % _EVERY
        return list(judge(annotations, detections, at_iou(iou), scored))

    def runs(seeds: list, iou: float) -> dict:
        return {name: [verdicts(name, seed, iou) for seed in seeds] for name in variants}

    studies = {}
    for condition, draws in conditions.items():
        study = Study(runs(draws, 0.5), runs(draws, 0.75), BASELINE, annotations.videos)
        pair = {name: study.runs[name] for name in (_SINGLE, _DEFAULT)}
        studies[condition] = study
        studies[f'{condition}, against the single frame'] = replace(
            study, runs=pair, baseline=_SINGLE
        )
    return studies


def _variants(model: FGFA) -> dict[str, FGFA]:
    """Return models that share all of ``model``'s weights."""

    def variant(aggregator: UncertaintyAggregator, **changes: Any) -> FGFA:
        other = copy.copy(model)
        other._modules = dict(model._modules)
        aggregator.embed_convs = model.aggregator.embed_convs
        for name, value in (changes | {'aggregator': aggregator}).items():
            setattr(other, name, value)
        return other

    ungated = UncertaintyAggregator(num_convs=0, gate=False)
    relative = MODELS.build(WRAPPER['aggregator'])
    return {
        _SINGLE: variant(ungated, window=(0, 0)),
        'Average, no flow': variant(ungated, motion=None),
        BASELINE: variant(ungated),
        'Key frame counts twice': variant(KeyWeightControl(num_convs=0)),
        "The paper's gate": variant(UncertaintyAggregator(num_convs=0)),
        _DEFAULT: variant(relative),
        'Relative gate, fast mode': variant(relative, fast=True),
    }


def _detect(
    inferencer: VideoDetInferencer,
    variants: dict[str, FGFA],
    video: RealVideo,
    root: Path,
    seeds: list[int | None],
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield rows of (frame, box, score) for each variant and seed. The seed None is clean."""
    clean, model = video.frames(root), inferencer.model
    labels = [inferencer.classes.index(name) for name in video.classes]
    with _remembering(model.detector, 'extract_feat'):
        for seed in seeds:
            images = clean if seed is None else degrade(clean, video.name, seed)
            footage = footage_of(images, video.name, DEFAULT_RATE)
            prepared = list(prepare(footage, inferencer.pipeline))
            for index, (_, sample) in enumerate(prepared):
                del sample.image
                sample.set_metainfo({'context_only': (index - (seed or 0)) % _EVERY != 0})
            with _remembering(model.motion, 'forward'):
                for name, variant in variants.items():
                    stream = VideoStream(variant)
                    results = [r for x, sample in prepared for r in stream.push([x], [sample])]
                    rows = [_rows(result, labels) for result in results + stream.flush()]
                    yield f'{name}/{seed}', np.concatenate(rows)


def _rows(sample: DetDataSample, labels: list[int]) -> np.ndarray:
    found = sample.pred_instances.cpu()
    found = found[torch.isin(found.labels, torch.tensor(labels)) & (found.scores >= MIN_SCORE)]
    if len(labels) > 1:  # One object may be found under several of them.
        found = found[nms(found.bboxes, found.scores, 0.7)[1]]
    return np.column_stack([np.full(len(found), sample.frame_id), found.bboxes, found.scores])


@contextmanager
def _remembering(owner: object, name: str) -> Iterator[None]:
    """Let a method of tensors compute each result once, however many variants ask for it."""
    original: Callable = getattr(owner, name)
    results: dict[tuple, Any] = {}

    def remembered(*tensors: Tensor) -> Any:
        key = tuple(hashlib.sha1(x.cpu().numpy().tobytes()).digest() for x in tensors)
        if key not in results:
            results[key] = original(*tensors)
        return results[key]

    setattr(owner, name, remembered)
    try:
        yield
    finally:
        setattr(owner, name, original)
