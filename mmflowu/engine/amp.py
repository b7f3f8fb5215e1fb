"""Mixed precision on any device."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from mmengine.device import get_device
from mmengine.optim import OptimWrapper

from mmflowu.registry import OPTIM_WRAPPERS


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """Trains in bfloat16 on the CPU, where MMEngine's ``AmpOptimWrapper`` refuses to run."""

    @contextmanager
    def optim_context(self, model: torch.nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast('cpu', torch.bfloat16):
            yield


def amp_wrapper_type() -> str:
    """Return the ``optim_wrapper.type`` that gives mixed precision on this machine."""
    return 'mmflowu.CpuAmpOptimWrapper' if get_device() == 'cpu' else 'AmpOptimWrapper'
