"""Inference, training and testing from Python. The command line and the tools call these."""

from mmflowu.apis.config import load_config
from mmflowu.apis.flow_inferencer import FlowInferencer, FlowResult
from mmflowu.apis.testing import evaluate
from mmflowu.apis.training import train

__all__ = ['FlowInferencer', 'FlowResult', 'evaluate', 'load_config', 'train']
