"""Mixed precision on any device."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from mmengine.device import get_device
from mmengine.optim import OptimWrapper

from mmflowu.registry import OPTIM_WRAPPERS


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """Trains in bfloat16 on the CPU, where MMEngine's ``AmpOptimWrapper`` refuses to run."""

    @contextmanager
    def optim_context(self, model: torch.nn.Module) -> Iterator[None]:
        with ExitStack() as hooks, super().optim_context(model):
            for name, module in model.named_modules():
                if name.endswith('roi_extractor'):
                    hooks.enter_context(module.register_forward_pre_hook(_float_features))
                elif name.endswith('rpn_head'):
                    hooks.enter_context(module.register_forward_hook(_float_outputs))
            with torch.autocast('cpu', torch.bfloat16):
                yield


def _float_features(_: torch.nn.Module, args: tuple) -> tuple:
    """The compiled RoIAlign has no bfloat16, and MMDetection would round the boxes to it too."""
    return [level.float() for level in args[0]], *args[1:]


def _float_outputs(_: torch.nn.Module, __: tuple, outputs: tuple) -> tuple:
    """Nor has the compiled NMS."""
    return tuple([level.float() for level in output] for output in outputs)


def amp_wrapper_type() -> str:
    """Return the ``optim_wrapper.type`` that gives mixed precision on this machine."""
    return 'mmflowu.CpuAmpOptimWrapper' if get_device() == 'cpu' else 'AmpOptimWrapper'
