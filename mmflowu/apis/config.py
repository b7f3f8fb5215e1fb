"""Reading and overriding configs."""

import inspect
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from mmflowu.compat.configs import read_config
from mmflowu.errors import InputError

# Every top-level key that has an effect. The others are a config file's own variables, which were
# copied into place when it was read.
_SETTINGS = {
    *inspect.signature(Runner).parameters,
    *('activation_checkpointing', 'compile', 'efficient_conv_bn_eval', 'sync_bn'),
    *('find_unused_parameters', 'model_wrapper_cfg'),
    *('data_root', 'load_parts', 'stages', 'vis_backends'),
}


def load_config(path: str | Path, options: dict[str, Any] | None = None) -> Config:
    """Read a config and :func:`override` it. Its ``work_dir`` defaults to ``work_dirs/<name>``."""
    cfg = read_config(path)
    override(cfg, options or {})
    cfg.work_dir = str(cfg.get('work_dir') or Path('work_dirs', Path(cfg.filename).stem))
    return cfg


def override(cfg: Config, options: dict[str, Any], context: str = '') -> None:
    """Apply options, whose keys may be dotted as in ``--cfg-options``.

    A new ``data_root`` reaches every data set and stage that had the old one. A key that would have
    no effect is refused, with ``context`` before its name.
    """
    for key in options:
        if key.partition('.')[0] not in _SETTINGS:
            raise InputError(
                f'{context}{key} is not a setting, so changing it would do nothing. '
                'Give the full path, as in model.window or train_cfg.max_iters'
            )
    if 'data_root' in options:
        _move_data(dict(cfg), cfg.get('data_root'), str(options['data_root']))
    cfg.merge_from_dict(options)


def _move_data(node: object, old: str | None, new: str) -> None:
    if isinstance(node, dict):
        if 'data_root' in node and node['data_root'] == old:
            node['data_root'] = new
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            _move_data(child, old, new)
