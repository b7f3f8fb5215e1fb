"""Keeping the processes of a distributed run in step."""

import atexit
import gc
from collections.abc import Callable
from typing import Any, TypeVar

# Its default arguments would hold the process group for ever, if it were imported after joining.
import torch.distributed.nn
from mmengine import dist
from mmengine.config import Config
from mmengine.device import get_device

T = TypeVar('T')


def join_processes(cfg: Config) -> None:
    """Join the process group, if ``cfg.launcher`` asks for one. It then serves every stage."""
    launcher = cfg.get('launcher', 'none')
    if launcher == 'none' or dist.is_distributed():
        return
    options = dict(cfg.get('env_cfg', {}).get('dist_cfg', {}))
    if get_device() == 'cpu':
        # MMEngine's `init_dist` always selects a GPU.
        torch.distributed.init_process_group('gloo')
    else:
        dist.init_dist(launcher, **options)
    if dist.get_backend() == 'gloo':  # After an error, leaving NCCL could wait for the other ranks.
        atexit.register(_leave_processes)


def _leave_processes() -> None:
    """End the group's threads. One that outlives Python can abort a run that has succeeded."""
    gc.collect()  # A runner's wrapped model would keep the group alive.
    if dist.is_distributed():
        torch.distributed.destroy_process_group()


def on_main_process(function: Callable[[], T]) -> T:
    """Call ``function`` on rank 0, and return its result on every rank."""
    box: list[Any] = [function() if dist.is_main_process() else None]
    dist.broadcast_object_list(box)
    return box[0]
