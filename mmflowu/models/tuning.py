"""Makes a detector run faster, without a second copy of its logic."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmcv.cnn import fuse_conv_bn
from mmdet.models import ResNet, ResNetV1d, ResNeXt
from mmengine.model.efficient_conv_bn_eval import turn_on_efficient_conv_bn_eval_for_single_model

from mmflowu.errors import one_of
from mmflowu.models.fgfa import FGFA
from mmflowu.presets import TUNINGS


def tune(model: FGFA, tuning: str | None = None) -> FGFA:
    """Change a model in place, for inference only, on the device that it is on.

    Args:
        model: The model, with its weights loaded.
        tuning: Each includes those before it. 'off' changes nothing. 'layout' folds batch norm
            into a ResNet and puts channels last. 'half' runs all but the heads in half precision.
            'compile' hands the same parts to ``torch.compile``. The default is 'layout' on the
            CPU and 'off' elsewhere, where none of them has been tested.
    """
    device = model.data_preprocessor.device.type
    tuning = one_of('tuning', tuning or ('layout' if device == 'cpu' else 'off'), TUNINGS)
    steps = TUNINGS[: TUNINGS.index(tuning) + 1]
    model.eval()

    candidates = [getattr(model.detector, name, None) for name in ('backbone', 'neck')]
    candidates += [model.motion, model.aggregator and model.aggregator.embed_convs]
    parts: list[Any] = [part for part in candidates if part is not None and part.state_dict()]
    for part in parts:
        if 'layout' in steps:
            if _is_plain_resnet(part):
                fuse_conv_bn(part)
            for layer in part.modules():
                if type(layer).__module__.startswith(('torch.nn', 'mmcv.cnn.bricks.wrappers')):
                    _channels_last(layer)
        if 'half' in steps:
            dtype = torch.bfloat16 if device == 'cpu' else torch.float16
            part.forward = torch.autocast(device, dtype)(part.forward)
        if 'compile' in steps:
            # With dynamic shapes, a video of another size does not start the compiler again.
            part.forward = torch.compile(part.forward, dynamic=True)
    return model


@contextmanager
def folded_norms(model: torch.nn.Module) -> Iterator[None]:
    """While training on the CPU, scale a ResNet's weights by its frozen norms, not its features.

    The gradients are the same, and the norms' inputs need not be kept for them.
    """
    parts = [part for part in model.modules() if _can_fold(part)]
    for part in parts:
        turn_on_efficient_conv_bn_eval_for_single_model(part)
    try:
        yield
    finally:
        for part in parts:
            del part.forward


def _can_fold(part: Any) -> bool:
    """Shallow ResNets gain nothing. The others are traced, which would undo any checkpointing."""
    return (
        _is_plain_resnet(part)
        and part.norm_eval
        and part.depth >= 50
        and next(part.parameters()).is_cpu
        and not (part.dcn or part.with_cp or any('forward' in vars(x) for x in part.modules()))
    )


def _is_plain_resnet(part: Any) -> bool:
    """mmcv pairs convolutions with norms by their order alone, which is right for these."""
    return type(part) in (ResNet, ResNetV1d, ResNeXt) and not (part.conv_cfg or part.plugins)


def _channels_last(layer: torch.nn.Module) -> None:
    if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d):
        layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
