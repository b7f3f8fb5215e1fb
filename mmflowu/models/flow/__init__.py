"""Optical flow estimators."""

from mmflowu.models.flow.base import FlowEstimator
from mmflowu.models.flow.flow_model import FlowModel
from mmflowu.models.flow.flownetu import FlowNetU

__all__ = ['FlowEstimator', 'FlowModel', 'FlowNetU']
