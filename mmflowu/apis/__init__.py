"""Inference, training and testing from Python. The command line and the tools call these.

Each is imported on first use, so that flow does not wait for MMDetection.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmflowu.apis.config import load_config
    from mmflowu.apis.flow_inferencer import FlowInferencer, FlowResult
    from mmflowu.apis.testing import evaluate
    from mmflowu.apis.training import train
    from mmflowu.apis.video_inferencer import VideoDetInferencer

__all__ = ['FlowInferencer', 'FlowResult', 'VideoDetInferencer', 'evaluate', 'load_config', 'train']

_MODULES = {
    'FlowInferencer': 'flow_inferencer',
    'FlowResult': 'flow_inferencer',
    'VideoDetInferencer': 'video_inferencer',
    'evaluate': 'testing',
    'load_config': 'config',
    'train': 'training',
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.{_MODULES[name]}'), name)
