"""Tests a trained model."""

import copy
from pathlib import Path

from mmengine.config import Config

from mmflowu.apis.checks import check_classes
from mmflowu.apis.processes import join_processes
from mmflowu.apis.stages import FINAL_WEIGHTS
from mmflowu.engine import Runner
from mmflowu.errors import InputError


def evaluate(
    cfg: Config,
    checkpoint: str | Path | None = None,
    out: str | None = None,
    show_dir: str | None = None,
) -> dict[str, float]:
    """Run the config's test, and return the metrics.

    Args:
        cfg: From :func:`load_config`.
        checkpoint: By default, the weights that training left in ``cfg.work_dir``, or the
            ``load_from`` of a config that does not train. Flow presets need none.
        out: A ``.pkl`` or ``.json`` file for the predictions, which is saved before scoring.
        show_dir: A folder for pictures of the detections.
    """
    if not cfg.get('test_dataloader'):
        raise InputError(f'{cfg.filename} has no test_dataloader')
    if not cfg.get('train_dataloader'):
        checkpoint = checkpoint or cfg.get('load_from')
    weights = str(checkpoint or Path(cfg.work_dir, FINAL_WEIGHTS))
    join_processes(cfg)

    cfg = copy.deepcopy(cfg)
    cfg.update(load_from=None, resume=False)
    if out:
        metrics = cfg.test_evaluator
        metrics = [metrics] if isinstance(metrics, dict) else metrics
        cfg.test_evaluator = [dict(type='mmflowu.DumpPredictions', out_file=out), *metrics]
    if show_dir:
        hook = dict(type='mmflowu.DrawingHook', out_dir=show_dir)
        cfg.custom_hooks = [*(cfg.get('custom_hooks') or []), hook]
    runner = Runner.from_cfg(cfg)
    try:
        if checkpoint or not getattr(runner.bare_model, 'is_ready', False):
            if not (checkpoint or Path(weights).exists()):
                raise InputError(
                    f'{weights} does not exist. Train this config, or name a checkpoint'
                )
            runner.load_checkpoint(weights)
        check_classes(runner.bare_model, runner.test_dataloader.dataset.metainfo.get('classes'))
        return runner.test()
    finally:
        runner.close()
