"""A run's stages: what each is, where it lives, and whether it is done."""

import copy
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmflowu.apis.config import load_config, override
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.engine.checkpoint_hook import saved_checkpoints
from mmflowu.errors import InputError
from mmflowu.loading import digest, weights_in

FINAL_WEIGHTS = 'final.pth'

# How a run is carried out and watched. The earlier stages take these from the main config.
_SHARED_KEYS = ('launcher', 'env_cfg', 'log_level', 'vis_backends', 'visualizer')
# What decides the trained weights. Logging, workers, validation and the like do not.
_DECISIVE_KEYS = (
    'model',
    'train_dataloader.dataset',
    'train_cfg.max_iters',
    'train_cfg.global_batch_size',
    'optim_wrapper',
    'param_scheduler',
    'custom_hooks',
    'randomness.seed',
)


@dataclass(frozen=True)
class Stage:
    """One training run.

    Attributes:
        name: Its key in ``stages``, or 'main'.
        cfg: Its config.
        into: The part of the main model that starts from its result.
        weights: The user's checkpoint, which takes the place of training it.
        has_own_folder: Whether ``cfg.work_dir`` is to be used as it stands.
    """

    name: str
    cfg: Config
    into: str = ''
    weights: str | None = None
    has_own_folder: bool = True


@dataclass(frozen=True)
class RunFolder:
    """A work folder, and the run that is to use it."""

    path: Path
    fingerprint: str

    @property
    def final(self) -> Path:
        return self.path / FINAL_WEIGHTS

    def latest(self) -> Path | None:
        """Return the newest checkpoint to resume from."""
        return next(reversed(saved_checkpoints(self.path).values()), None)

    def is_finished(self) -> bool:
        return self.final.exists() and self.wrote(self.final)

    def is_begun(self) -> bool:
        latest = self.latest()
        return latest is not None and self.wrote(latest)

    def wrote(self, checkpoint: str | Path) -> bool:
        """Return whether a checkpoint comes from this run."""
        return origin(checkpoint).get('fingerprint') == self.fingerprint


def origin(checkpoint: str | Path) -> dict[str, Any]:
    """Return a checkpoint's record of the run that wrote it; empty if mmflowu did not."""
    return load_checkpoint(checkpoint).get('meta', {}).get('mmflowu', {})


def earlier_stages(cfg: Config) -> list[Stage]:
    """Return the stages in ``cfg.stages``, with their overrides applied."""
    stages = []
    for name, entry in (cfg.get('stages') or {}).items():
        if entry is None:
            continue
        overrides = dict(entry)
        path, into, weights = (overrides.pop(key, None) for key in ('config', 'into', 'weights'))
        if not (path and into):
            raise InputError(
                f"stages.{name} needs 'config' and 'into'. The stages are: {', '.join(cfg.stages)}"
            )
        stage_cfg = load_config(path)
        stage_cfg.work_dir = str(Path(cfg.work_dir).resolve().with_name(Path(path).stem))
        for key in _SHARED_KEYS:
            if key in cfg:
                stage_cfg[key] = copy.deepcopy(cfg[key])
        override(stage_cfg, overrides, f'stages.{name}.')
        if stage_cfg.get('stages'):
            raise InputError(f'{path} has stages of its own; list them all in {cfg.filename}')
        if cfg.get('auto_scale_lr', {}).get('enable'):
            stage_cfg.merge_from_dict({'auto_scale_lr.enable': True})
        stages.append(Stage(name, stage_cfg, into, weights, 'work_dir' in overrides))
    return stages


def starting_from(stage: Stage, parts: dict[str, str]) -> Stage:
    """Return ``stage`` with these parts of its model loaded from these checkpoints."""
    cfg = copy.deepcopy(stage.cfg)
    cfg.load_parts = {**cfg.get('load_parts', {}), **parts}
    return Stage(stage.name, cfg)


def sources(cfg: Config) -> dict[str, str]:
    """Return the checkpoints that a stage starts from, by part; '' is the whole model."""
    return {'': cfg.load_from} if cfg.get('load_from') else dict(cfg.get('load_parts', {}))


def find_folder(stage: Stage) -> RunFolder:
    """Return where a stage trains.

    An earlier stage's folder has its fingerprint in the name, so that all runs which need the same
    weights meet in it, and no others. If the stage was run on its own, that folder is used.
    """
    folder = RunFolder(Path(stage.cfg.work_dir), _fingerprint(stage.cfg))
    if stage.has_own_folder or folder.is_finished() or folder.is_begun():
        return folder
    return RunFolder(Path(f'{folder.path}-{folder.fingerprint[:8]}'), folder.fingerprint)


def _fingerprint(cfg: Config) -> str:
    """Hash the settings and the starting weights that decide a stage's result."""
    settings = cfg.to_dict()
    facts = {key: _look_up(settings, key) for key in _DECISIVE_KEYS}
    if cfg.get('auto_scale_lr', {}).get('enable'):
        facts['auto_scale_lr'] = cfg.auto_scale_lr.base_batch_size
    facts['weights'] = {
        part: digest(weights_in(load_checkpoint(source), part))
        for part, source in sources(cfg).items()
    }
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=repr).encode()).hexdigest()


def _look_up(value: Any, dotted_key: str) -> Any:
    for key in dotted_key.split('.'):
        value = (value or {}).get(key)
    return value
