"""Optical flow estimators."""

from mmflowu.models.flow.base import FlowEstimator
from mmflowu.models.flow.coarse_to_fine import CoarseToFine
from mmflowu.models.flow.flow_model import FlowModel
from mmflowu.models.flow.flownetu import FlowNetU
from mmflowu.models.flow.kalman import KalmanFlow
from mmflowu.models.flow.opencv import OpenCVFlow
from mmflowu.models.flow.presets import build_estimator

__all__ = [
    'CoarseToFine',
    'FlowEstimator',
    'FlowModel',
    'FlowNetU',
    'KalmanFlow',
    'OpenCVFlow',
    'build_estimator',
]
