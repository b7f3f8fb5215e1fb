"""The operators of ``mmcv._ext`` that Faster R-CNN needs, on torchvision's kernels.

The signatures are mmcv's. The kernels run in float32, as not every device has them in half
precision.
"""

from collections.abc import Callable
from typing import NoReturn

import torch
import torchvision
from torch import Tensor

from mmflowu.errors import MissingOperatorError

_AVERAGE = 1  # mmcv's code for pool_mode='avg'


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    boxes = boxes.float()
    boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
    return torchvision.ops.nms(boxes, scores.float(), iou_threshold)


def roi_align_forward(
    features: Tensor,
    rois: Tensor,
    output: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    *,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    if pool_mode != _AVERAGE:
        _refuse("roi_align with pool_mode='max'")
    size = (aligned_height, aligned_width)
    output.copy_(
        torch.ops.torchvision.roi_align(
            features.float(), rois.float(), spatial_scale, *size, sampling_ratio, aligned
        )
    )


def roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    grad_input: Tensor,
    *,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    sizes = (aligned_height, aligned_width, *grad_input.shape)
    grad_input.copy_(
        torch.ops.torchvision._roi_align_backward(
            grad_output.float(), rois.float(), spatial_scale, *sizes, sampling_ratio, aligned
        )
    )


def _refuse(operator: str) -> NoReturn:
    raise MissingOperatorError(
        f'{operator} needs the compiled operators of mmcv, and mmcv-lite is installed. '
        'Run: pip uninstall mmcv-lite && pip install openmim && mim install "mmcv==2.1.0"'
    )


def __getattr__(name: str) -> Callable[..., NoReturn]:
    # mmcv asks for every operator at import, so a missing one may fail only when it is called.
    if name.startswith('__'):
        raise AttributeError(name)
    return lambda *args, **kwargs: _refuse(name)
