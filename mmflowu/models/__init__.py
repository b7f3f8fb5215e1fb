"""The networks, and the stream that runs them over a video."""

from mmflowu.models.aggregator import UncertaintyAggregator
from mmflowu.models.fgfa import FGFA
from mmflowu.models.flow import FlowEstimator, FlowModel, FlowNetU
from mmflowu.models.stream import VideoStream

__all__ = ['FGFA', 'FlowEstimator', 'FlowModel', 'FlowNetU', 'UncertaintyAggregator', 'VideoStream']
