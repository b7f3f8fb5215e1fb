"""The registries that make ``mmflowu.X`` resolve under any OpenMMLab scope."""

import mmengine.registry as root
from mmengine.registry import Registry


def _child(parent: Registry, *locations: str) -> Registry:
    modules = [f'mmflowu.{location}' for location in locations]
    return Registry(parent.name, parent=parent, scope='mmflowu', locations=modules)


MODELS = _child(root.MODELS, 'models', 'compat.mmtrack_fgfa')
DATASETS = _child(root.DATASETS, 'datasets')
TRANSFORMS = _child(root.TRANSFORMS, 'datasets')
DATA_SAMPLERS = _child(root.DATA_SAMPLERS, 'datasets')
METRICS = _child(root.METRICS, *(f'evaluation.{name}_metric' for name in ('dump', 'flow', 'vid')))
LOOPS = _child(root.LOOPS, 'engine')
HOOKS = _child(root.HOOKS, 'engine')
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, 'engine')
