"""Strict transfer of weights from checkpoints into a model or one of its parts."""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from mmengine.model import is_model_wrapper
from torch import Tensor, nn

from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.errors import InputError

Weights = Mapping[str, Tensor]
# Published checkpoints may hold these too: settings of the config, and copies from training.
_NOT_WEIGHTS = re.compile(r'data_preprocessor\.(mean|std)$|ema_(backbone|neck|bbox_head)_')


def weights_in(checkpoint: dict, part: str = '') -> Weights:
    """Return the weights under the name ``part``, or all of them if the checkpoint is that part."""
    state = checkpoint.get('state_dict', checkpoint)
    for prefix in ('module.', f'{part}.'):
        inside = {k.removeprefix(prefix): v for k, v in state.items() if str(k).startswith(prefix)}
        state = inside or state
    return {name: value for name, value in state.items() if not _NOT_WEIGHTS.match(str(name))}


def digest(weights: Weights) -> str:
    """Return a hash of the names and values, whatever file they are in."""
    sha = hashlib.sha256()
    for name in sorted(weights):
        sha.update(name.encode())
        sha.update(
            weights[name].detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data
        )
    return sha.hexdigest()


def non_finite(weights: Weights) -> list[str]:
    """Return the names of the tensors that hold a NaN or an infinity."""
    return [name for name, value in weights.items() if not value.isfinite().all()]


def check_fit(module: nn.Module, weights: Weights, source: object, spare: bool = False) -> None:
    """Refuse weights that do not fill ``module`` exactly. ``spare`` allows left-overs."""
    shapes = {name: tuple(value.shape) for name, value in module.state_dict().items()}
    given = {name: tuple(value.shape) for name, value in weights.items() if torch.is_tensor(value)}
    problems = {
        # Old checkpoints lack batch norm's counter, which nothing here uses.
        'missing': [n for n in shapes if n not in given and not n.endswith('num_batches_tracked')],
        'unexpected': [] if spare else [str(name) for name in weights if name not in shapes],
        'of another shape': [
            f'{name} {given[name]} for {shape}'
            for name, shape in shapes.items()
            if given.get(name, shape) != shape
        ],
        'not finite': non_finite({name: weights[name] for name in given}),
    }
    if found := [f'{len(v)} {kind}, such as {v[0]}' for kind, v in problems.items() if v]:
        raise InputError(
            f'The weights of {source} do not fit {type(module).__name__}: {"; ".join(found)}'
        )


def unwrapped(model: nn.Module) -> Any:
    """Return a model without its distributed wrapper."""
    return model.module if is_model_wrapper(model) else model


def part_of(model: nn.Module, part: str) -> nn.Module:
    """Return a submodule by its dotted name; '' is the model."""
    try:
        return model.get_submodule(part)
    except AttributeError as error:
        raise InputError(f'{type(model).__name__} has no {part!r} to load weights into') from error


def check_start(module: Any, weights: Weights, source: object, spare: bool = False) -> None:
    """Like :func:`check_fit`, for weights that training starts from.

    These may be a relative's, if the module has an ``adopt`` method and applies it as it loads.
    """
    check_fit(module, module.adopt(weights) if hasattr(module, 'adopt') else weights, source, spare)


def load_part(
    model: nn.Module, part: str, checkpoint: dict, source: str | Path, check: Callable = check_fit
) -> None:
    """Fill the model's ``part`` from a checkpoint, which came from ``source``."""
    module, weights = part_of(model, part), weights_in(checkpoint, part)
    check(module, weights, source)
    module.load_state_dict(weights, strict=False)


def check_pretrained(model: nn.Module) -> None:
    """Fetch each ``init_cfg`` checkpoint and check its fit. MMEngine would only log a misfit."""
    for module in model.modules():
        configs = getattr(module, 'init_cfg', None) or []
        for config in [configs] if isinstance(configs, dict) else configs:
            if config['type'] == 'Pretrained':
                source, prefix = config['checkpoint'], (config.get('prefix') or '').rstrip('.')
                check_start(module, weights_in(load_checkpoint(source), prefix), source, spare=True)
