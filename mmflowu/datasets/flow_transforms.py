"""Transforms of a pair of frames and its flow.

They pass along ``frames``, ``(2, 3, H, W)`` BGR uint8, and ``flow``, ``(2, H, W)`` with NaN where
it is unknown. Sizes are (width, height), as in mmcv.
"""

import numpy as np
import torch
import torch.nn.functional as F
from mmcv.transforms import BaseTransform
from mmengine.structures import BaseDataElement

from mmflowu.errors import InputError
from mmflowu.fileio.flo import read_flo
from mmflowu.fileio.image import read_image
from mmflowu.fileio.kitti import read_kitti_flow
from mmflowu.ops import flip_flow, resize_flow
from mmflowu.registry import TRANSFORMS


@TRANSFORMS.register_module()
class LoadFlowPair(BaseTransform):
    """Reads ``img_path``, ``ref_path`` and ``flow_path``."""

    def transform(self, results: dict) -> dict:
        paths = [results[key] for key in ('img_path', 'ref_path', 'flow_path')]
        read_flow = read_kitti_flow if paths[2].endswith('.png') else read_flo
        key, ref, flow = read_image(paths[0]), read_image(paths[1]), read_flow(paths[2])
        if not key.shape[:2] == ref.shape[:2] == flow.shape[:2]:
            raise InputError(f'These files differ in size: {", ".join(paths)}')
        results['frames'] = torch.from_numpy(np.stack([key, ref])).permute(0, 3, 1, 2)
        results['flow'] = torch.from_numpy(flow).permute(2, 0, 1)
        return results


@TRANSFORMS.register_module()
class RandomCropPair(BaseTransform):
    """Cuts out the same random window of both frames."""

    def __init__(self, crop_size: tuple[int, int]) -> None:
        self.crop_size = crop_size

    def transform(self, results: dict) -> dict:
        width, height = self.crop_size
        full_height, full_width = results['flow'].shape[-2:]
        if width > full_width or height > full_height:
            raise InputError(
                f'{results["img_path"]} is {full_width} x {full_height}, '
                f'smaller than the crop of {width} x {height}'
            )
        left, top = np.random.randint([full_width - width + 1, full_height - height + 1])
        for key in ('frames', 'flow'):
            results[key] = results[key][..., top : top + height, left : left + width]
        return results


@TRANSFORMS.register_module()
class RandomFlipPair(BaseTransform):
    """Mirrors horizontally and vertically, each with its own probability."""

    def __init__(self, horizontal: float = 0.5, vertical: float = 0.5) -> None:
        self.horizontal = horizontal
        self.vertical = vertical

    def transform(self, results: dict) -> dict:
        for axis, probability in ((-1, self.horizontal), (-2, self.vertical)):
            if np.random.random() < probability:
                results['frames'] = results['frames'].flip(axis)
                results['flow'] = flip_flow(results['flow'], horizontal=axis == -1)
        return results


@TRANSFORMS.register_module()
class ResizePair(BaseTransform):
    """Resizes the frames, and scales the flow to match."""

    def __init__(self, scale: tuple[int, int]) -> None:
        self.scale = scale

    def transform(self, results: dict) -> dict:
        size = tuple(self.scale[::-1])
        results['frames'] = F.interpolate(results['frames'], size, mode='bilinear', antialias=True)
        results['flow'] = resize_flow(results['flow'][None], size)[0]
        return results


@TRANSFORMS.register_module()
class PackFlowPair(BaseTransform):
    """Gives the input of :class:`FlowModel`."""

    def transform(self, results: dict) -> dict:
        meta = {'img_path': results['img_path']}
        sample = BaseDataElement(metainfo=meta, gt_flow=results['flow'].contiguous())
        return {'inputs': results['frames'].contiguous(), 'data_samples': sample}
