"""Turns a name, or a config and its weights, into a video detector that is ready to run."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

from mmflowu.apis.checks import class_counts
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.compat.configs import read_config
from mmflowu.compat.hf_detr import DETR_CONFIG, detr_weights
from mmflowu.compat.mmtrack_data import class_names
from mmflowu.errors import InputError, one_of
from mmflowu.loading import load_part
from mmflowu.models import FGFA
from mmflowu.presets import DETECTORS
from mmflowu.registry import MODELS

# What goes around a still-image detector. Nothing in it is trained.
WRAPPER: dict[str, Any] = dict(
    type='mmflowu.FGFA',
    motion='kalman-fast',
    aggregator=dict(type='mmflowu.RelativeAggregator', num_convs=0, power=0.5, own_power=1.0),
    window=(3, 3),
)
DEFAULT_SCALE = (1000, 600)


@dataclass(frozen=True)
class Recipe:
    """A video detector before it is built.

    Attributes:
        model: The config of an :class:`FGFA`.
        pipeline: The steps from a decoded frame to the model's input.
        checkpoint: The weights of ``part``.
        part: 'detector' for a wrapped still-image detector, and '' for a trained video detector.
        source: Where the checkpoint came from.
        classes: Candidates for the classes' names, best first.
    """

    model: dict
    pipeline: list[dict]
    checkpoint: dict
    part: str
    source: str
    classes: list[Sequence[str]]


@dataclass(frozen=True)
class Detector:
    """A video detector, the pipeline that prepares its frames, and the names of its classes."""

    model: FGFA
    pipeline: Compose
    classes: tuple[str, ...]


def named_recipe(name: str) -> Recipe:
    """Return a pretrained model's recipe. Its weights are downloaded on first use."""
    one_of('model', name.removeprefix('facebook/'), DETECTORS)
    cfg = read_config(DETR_CONFIG)
    if 'encoder' not in cfg.model:
        raise InputError(f'{name} needs mmdet 3.0.0 or later. Give a config and its weights')
    recipe = _recipe(cfg, detr_weights(), name)
    next(step for step in recipe.pipeline if step['type'] == 'Resize')['scale'] = DEFAULT_SCALE
    return recipe


def config_recipe(config: str | Path | Config, weights: str | Path) -> Recipe:
    """Return the recipe of an MMDetection detector, or of a trained mmflowu model."""
    cfg = copy.deepcopy(config) if isinstance(config, Config) else read_config(config)
    return _recipe(cfg, load_checkpoint(weights), str(weights))


def build_detector(recipe: Recipe) -> Detector:
    """Build a recipe, with every weight accounted for."""
    with DefaultScope.overwrite_default_scope('mmdet'):
        try:
            model = MODELS.build(copy.deepcopy(recipe.model))
            pipeline = Compose(copy.deepcopy(recipe.pipeline))
        except (KeyError, TypeError, AssertionError) as error:
            reason = str(error).strip('\'"').partition('. Please')[0]
            raise InputError(f'The config does not build as a detector: {reason}') from error
    if not hasattr(model.detector, 'extract_feat'):
        raise InputError(f'{type(model.detector).__name__} is not an MMDetection detector')
    load_part(model, recipe.part, recipe.checkpoint, recipe.source)

    count = max(class_counts(model).values(), default=0)
    fitting = (names for names in recipe.classes if count in (0, len(names)))
    return Detector(model.eval(), pipeline, tuple(next(fitting, map(str, range(count)))))


def _recipe(cfg: Config, checkpoint: dict, source: str) -> Recipe:
    settings = cfg.to_dict()
    dataset = (settings.get('test_dataloader') or {}).get('dataset', {})
    while 'pipeline' not in dataset and ('dataset' in dataset or 'datasets' in dataset):
        dataset = dataset.get('dataset') or dataset['datasets'][0]
    steps = dataset.get('pipeline') or settings.get('test_pipeline')
    if not (steps and settings.get('model')):
        raise InputError(f'{cfg.filename} needs a model, and a test_dataloader or a test_pipeline')
    pipeline = [dict(type='LoadImageFromNDArray', to_float32=steps[0].get('to_float32', False))]
    pipeline += [step for step in steps if not _type_name(step).startswith('Load')]

    model, part = settings['model'], ''
    if _type_name(model) != 'FGFA' or not model.get('aggregator'):
        model, part = (
            copy.deepcopy(WRAPPER) | {'detector': model.get('detector', model)},
            'detector',
        )
    elif model['type'] == 'FGFA':
        raise InputError(
            f"{cfg.filename} is MMTracking's; use its twin in mmflowu's configs/mmtrack"
        )

    meta = checkpoint.get('meta', {})
    kind = dataset.get('type', 'CocoDataset')
    dataset_class = DATASETS.get(kind) if isinstance(kind, str) else kind
    infos = [meta.get('dataset_meta'), meta, dataset.get('metainfo')]
    infos.append(getattr(dataset_class, 'METAINFO', None))
    names = [class_names(info) for info in infos if info]
    classes = [[found] if isinstance(found, str) else found for found in names if found]
    return Recipe(model, pipeline, checkpoint, part, source, classes)


def _type_name(config: dict) -> str:
    kind = config.get('type', '')
    return getattr(kind, '__name__', kind).rpartition('.')[2]
