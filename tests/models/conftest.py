import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from mmflowu.models import FlowNetU
from mmflowu.registry import MODELS


@pytest.fixture
def build(tiny):
    """Build a demo model whose flow is large enough to matter."""

    def model(name='fgfa_flownetu', **options):
        net = MODELS.build(tiny(name, {f'model.{k}': v for k, v in options.items()}).model)
        if isinstance(net.motion, FlowNetU):
            net.motion.predict_flow.conv.weight.data *= 100
        return net.eval()

    return model


@pytest.fixture
def sample():
    def make(frame, **meta):
        size = tuple(frame.shape[-2:])
        truth = InstanceData(bboxes=torch.tensor([[4.0, 4, 30, 28]]), labels=torch.tensor([1]))
        meta = dict(img_shape=size, ori_shape=size, scale_factor=(1.0, 1.0), **meta)
        return DetDataSample(metainfo=meta, gt_instances=truth)

    return make
