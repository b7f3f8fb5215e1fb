"""Pictures of results."""

from mmflowu.visualization.detections import draw_detections

__all__ = ['draw_detections']
