"""Pictures of results."""

from mmflowu.visualization.detections import draw_detections
from mmflowu.visualization.flow import FlowPainter

__all__ = ['FlowPainter', 'draw_detections']
