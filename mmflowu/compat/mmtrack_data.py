"""Translates MMTracking's tensors and samples. It does not import MMTracking."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from mmengine.evaluator import BaseMetric
from torch import Tensor

from mmflowu.annotations import FrameAnnotation, Instance
from mmflowu.structures import FlowField


def raw_frames(images: Tensor, size: Sequence[int], preprocessor: Mapping) -> Tensor:
    """Undo what a ``TrackDataPreprocessor`` of this config did to ``(T, 3, H, W)`` frames."""
    frames = images[..., : size[0], : size[1]].float()
    if preprocessor.get('mean') is not None:
        mean, std = (frames.new_tensor(preprocessor[key]).view(-1, 1, 1) for key in ('mean', 'std'))
        frames = frames * std + mean
    if preprocessor.get('bgr_to_rgb') or preprocessor.get('rgb_to_bgr'):
        frames = frames.flip(1)
    return frames.round().clamp(0, 255).to(torch.uint8)


def dense_flow(
    estimate: Callable[[Tensor, Tensor], FlowField],
    pairs: Tensor,
    metainfo: Mapping,
    preprocessor: Mapping,
) -> Tensor:
    """Answer a call to MMTracking's ``motion``: each pixel's flow in ``(N, 6, H, W)`` pairs."""
    key, ref = (raw_frames(x, metainfo['img_shape'], preprocessor) for x in pairs.chunk(2, dim=1))
    field = estimate(key, ref)
    return FlowField(field.flow, None, field.stride).resample(pairs.shape[-2:], (1, 1)).flow


def as_scored_sample(sample: Mapping) -> dict:
    """Give one of MMTracking's test samples the keys that :class:`VIDMetric` reads."""
    objects: dict[bool, list[Instance]] = {False: [], True: []}
    for item in sample['instances']:
        instance = Instance(tuple(item['bbox']), item['bbox_label'], item['instance_id'])
        objects[bool(item['ignore_flag'])].append(instance)
    height, width = sample['ori_shape']
    boxes, ignored = tuple(objects[False]), tuple(objects[True])
    # The id keeps videos apart, and `mmflowu score` finds them by their folder's name.
    video = f'{sample["video_id"]}/{Path(sample["img_path"]).parent.name}'
    truth = FrameAnnotation(video, sample['frame_id'], width, height, boxes, ignored)
    return dict(sample, annotation=truth, scored=True, pred_instances=sample['pred_det_instances'])


def class_names(dataset_meta: Mapping) -> Sequence[str]:
    """Return a data set's classes. MMTracking keeps them under a key that MMDetection gave up."""
    return dataset_meta.get('classes') or dataset_meta.get('CLASSES') or ()


def share_class_names() -> None:
    """Give metrics both keys. MMTracking's COCO metric fails on MMDetection 3.0.0rc5 otherwise."""

    def store(metric: BaseMetric, meta: dict | None) -> None:
        metric._dataset_meta = (
            {**meta, 'classes': class_names(meta)} if meta and 'CLASSES' in meta else meta
        )

    BaseMetric.dataset_meta = BaseMetric.dataset_meta.setter(store)
