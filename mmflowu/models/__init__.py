"""The networks, and the stream that runs them over a video."""

from mmflowu.models.aggregator import RelativeAggregator, UncertaintyAggregator
from mmflowu.models.fgfa import FGFA
from mmflowu.models.flow import (
    CoarseToFine,
    FlowEstimator,
    FlowModel,
    FlowNetU,
    KalmanFlow,
    OpenCVFlow,
)
from mmflowu.models.stream import VideoStream

__all__ = [
    'FGFA',
    'CoarseToFine',
    'FlowEstimator',
    'FlowModel',
    'FlowNetU',
    'KalmanFlow',
    'OpenCVFlow',
    'RelativeAggregator',
    'UncertaintyAggregator',
    'VideoStream',
]
