"""Keeping the processes of a distributed run in step."""

from collections.abc import Callable
from typing import Any, TypeVar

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
        dist.utils.torch_dist.init_process_group('gloo')
    else:
        dist.init_dist(launcher, **options)


def on_main_process(function: Callable[[], T]) -> T:
    """Call ``function`` on rank 0, and return its result on every rank."""
    box: list[Any] = [function() if dist.is_main_process() else None]
    dist.broadcast_object_list(box)
    return box[0]
