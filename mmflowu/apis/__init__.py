"""Inference, training and testing from Python. The command line and the tools call these."""

from mmflowu.apis.config import load_config
from mmflowu.apis.flow_inferencer import FlowInferencer, FlowResult
from mmflowu.apis.testing import evaluate
from mmflowu.apis.training import train
from mmflowu.apis.video_inferencer import VideoDetInferencer

__all__ = ['FlowInferencer', 'FlowResult', 'VideoDetInferencer', 'evaluate', 'load_config', 'train']
