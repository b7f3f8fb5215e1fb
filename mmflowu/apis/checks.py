"""Checks that find a run's problems before it spends any time."""

import copy

from mmengine.config import Config
from mmengine.dist import get_world_size
from mmengine.registry import DefaultScope
from torch import nn

from mmflowu.apis.stages import Stage, sources
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.engine.train_loop import leaf_datasets, split_batch
from mmflowu.engine.weights import check_fit, check_pretrained, part_of, weights_in
from mmflowu.errors import InputError
from mmflowu.registry import DATASETS, MODELS


def check_stage(stage: Stage, fresh: bool) -> nn.Module:
    """Check the batch, data and starting weights of a stage that will train. Return its model.

    Args:
        stage: The stage.
        fresh: Whether it starts from the beginning, and so needs its ``init_cfg`` weights.
    """
    cfg = copy.deepcopy(stage.cfg)  # MMDetection writes into the configs that it builds.
    if 'global_batch_size' not in (cfg.get('train_cfg') or {}):
        raise InputError("train_cfg must be a 'mmflowu.TrainLoop' with a global_batch_size")
    split_batch(cfg.train_cfg.global_batch_size, get_world_size(), cfg.train_dataloader.batch_size)
    with DefaultScope.overwrite_default_scope(cfg.get('default_scope')):
        model = MODELS.build(cfg.model)
        _check_data(cfg.train_dataloader.dataset, model)
        if cfg.get('val_dataloader'):
            _check_data(cfg.val_dataloader.dataset, model)
    for part, source in sources(cfg).items():
        check_fit(part_of(model, part), weights_in(load_checkpoint(source), part), source)
    if fresh and not cfg.get('load_from'):
        check_pretrained(model)
    return model


def check_classes(model: nn.Module, classes: tuple[str, ...] | None) -> None:
    """Check that the detection heads have as many classes as the data."""
    for name, module in model.named_modules():
        count = getattr(module, 'num_classes', None) if name.endswith('bbox_head') else None
        if classes and count not in (None, len(classes)):
            raise InputError(
                f'{name}.num_classes is {count}, but the data set has {len(classes)} classes'
            )


def _check_data(config: Config, model: nn.Module) -> None:
    """Building a data set checks its tree. One sample of each part then tries its pipeline."""
    for dataset in leaf_datasets(DATASETS.build(config)):
        check_classes(model, dataset.metainfo.get('classes'))
        dataset[0]
