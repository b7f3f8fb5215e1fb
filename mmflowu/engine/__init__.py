"""What mmflowu adds to MMEngine's training and testing."""

from mmflowu.engine.amp import CpuAmpOptimWrapper
from mmflowu.engine.checkpoint_hook import CheckpointHook
from mmflowu.engine.drawing_hook import DrawingHook
from mmflowu.engine.runner import Runner
from mmflowu.engine.stream_loops import StreamTestLoop, StreamValLoop
from mmflowu.engine.train_loop import TrainLoop

__all__ = [
    'CheckpointHook',
    'CpuAmpOptimWrapper',
    'DrawingHook',
    'Runner',
    'StreamTestLoop',
    'StreamValLoop',
    'TrainLoop',
]
