"""Training and testing from Python. The scripts in ``tools`` call these."""

from mmflowu.apis.config import load_config
from mmflowu.apis.testing import evaluate
from mmflowu.apis.training import train

__all__ = ['evaluate', 'load_config', 'train']
