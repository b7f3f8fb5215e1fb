"""Checks that find a run's problems before it spends any time."""

import copy
import re

from mmengine.config import Config
from mmengine.dist import get_world_size
from mmengine.registry import DefaultScope
from torch import nn

from mmflowu.apis.stages import Stage, sources
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.engine.train_loop import leaf_datasets, split_batch
from mmflowu.errors import InputError
from mmflowu.loading import check_pretrained, check_start, part_of, weights_in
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
        check_start(part_of(model, part), weights_in(load_checkpoint(source), part), source)
    if fresh and not cfg.get('load_from'):
        check_pretrained(model)
    return model


def class_counts(model: nn.Module) -> dict[str, int]:
    """Return the number of classes of each detection head, by its name."""
    heads = {n: m for n, m in model.named_modules() if re.search(r'bbox_head(\.\d+)?$', n)}
    counts = {name: getattr(head, 'num_classes', None) for name, head in heads.items()}
    return {name: count for name, count in counts.items() if count is not None}


def check_classes(model: nn.Module, classes: tuple[str, ...] | None) -> None:
    """Check that the detection heads have as many classes as the data."""
    for name, count in class_counts(model).items():
        if classes and count != len(classes):
            raise InputError(
                f'{name}.num_classes is {count}, but the data set has {len(classes)} classes'
            )


def _check_data(config: Config, model: nn.Module) -> None:
    """Building a data set checks its tree. One sample of each part then tries its pipeline."""
    for dataset in leaf_datasets(DATASETS.build(config)):
        check_classes(model, dataset.metainfo.get('classes'))
        dataset[0]
