"""Builds a flow estimator from a config or from a name."""

from mmflowu.errors import one_of
from mmflowu.fileio.checkpoint import read_checkpoint
from mmflowu.models.flow.base import FlowEstimator
from mmflowu.presets import BASELINES, FLOW_PRESETS, FLOW_WEIGHTS
from mmflowu.registry import MODELS


def build_estimator(motion: dict | str) -> FlowEstimator:
    """Build an estimator. One that is given by name comes with its weights, ready to run."""
    if not isinstance(motion, str):
        return MODELS.build(motion)
    presets = FLOW_PRESETS | BASELINES
    estimator = MODELS.build(presets[one_of('flow model', motion, presets)])
    if motion in FLOW_WEIGHTS:
        weights = read_checkpoint(FLOW_WEIGHTS[motion])['state_dict']
        estimator.load_state_dict({k.removeprefix('motion.'): v for k, v in weights.items()})
        estimator.is_init = True
    return estimator
