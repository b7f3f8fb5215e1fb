"""Data sets, their transforms, and the order in which they are read."""

from mmflowu.datasets.annotated_videos import AnnotatedVideos
from mmflowu.datasets.flow_benchmarks import KITTI, Middlebury, Sintel
from mmflowu.datasets.flow_transforms import (
    LoadFlowPair,
    PackFlowPair,
    RandomCropPair,
    RandomFlipPair,
    ResizePair,
)
from mmflowu.datasets.flying_chairs import FlyingChairs
from mmflowu.datasets.generated_pairs import GeneratedPairs
from mmflowu.datasets.imagenet_det import ImageNetDET
from mmflowu.datasets.imagenet_vid import ImageNetVID
from mmflowu.datasets.load_frame import LoadFrame
from mmflowu.datasets.video_sampler import VideoSampler

__all__ = [
    'KITTI',
    'AnnotatedVideos',
    'FlyingChairs',
    'GeneratedPairs',
    'ImageNetDET',
    'ImageNetVID',
    'LoadFlowPair',
    'LoadFrame',
    'Middlebury',
    'PackFlowPair',
    'RandomCropPair',
    'RandomFlipPair',
    'ResizePair',
    'Sintel',
    'VideoSampler',
]
