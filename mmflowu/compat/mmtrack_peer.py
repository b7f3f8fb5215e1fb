"""Drives MMTracking's own FGFA, to compare with. No other module imports MMTracking."""

from collections.abc import Iterator, Sequence

import torch
from mmengine.structures import InstanceData
from mmtrack.registry import MODELS
from mmtrack.structures import TrackDataSample
from mmtrack.utils import register_all_modules
from torch import Tensor, nn

from mmflowu.compat.configs import read_config

_REACH = 15


class Peer:
    """Its FGFA with a ResNet of this depth, fed as its loaders feed it. Frames are raw."""

    def __init__(self, depth: int = 101) -> None:
        register_all_modules()
        cfg = read_config(f'mmtrack::vid/fgfa/fgfa_faster-rcnn_r{depth}-dc5_8xb1-7e_imagenetvid.py')
        self.model = MODELS.build(cfg.model).eval()

    @torch.no_grad()
    def calibrate(self, key: Tensor, ref: Tensor) -> None:
        """Scale the random weights like trained ones: features near 1, and flows of some pixels."""
        model, detector = self.model, self.model.detector
        batch = model.data_preprocessor(_batch(key, [ref]))
        frames = torch.cat([batch['inputs'][name][0] for name in ('img', 'ref_img')])
        for name, layer in detector.named_modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.weight.fill_(0.2 if name.endswith('bn3') else 1)
                layer.train().momentum = 1
        features = detector.extract_feat(frames)[0]
        model.eval()
        detector.neck.convs[0].conv.weight /= features.std()
        about = batch['data_samples'][0].metainfo
        flow = model.motion(frames.flatten(0, 1)[None], about, model.preprocess_cfg)
        model.motion.predict_flow.conv.weight *= 8 / flow.std()
        detector.roi_head.bbox_head.fc_cls.weight *= 10

    def detect(self, frames: Sequence[Tensor]) -> Iterator[InstanceData]:
        """Yield each frame's detections."""
        for index, frame in enumerate(frames):
            wanted = range(-_REACH, _REACH + 1) if index == 0 else [index + _REACH]
            refs = [frames[min(max(i, 0), len(frames) - 1)] for i in wanted]
            batch = _batch(frame, refs, frame_id=index, num_left_ref_imgs=_REACH, frame_stride=1)
            with torch.no_grad():
                found = self.model.test_step(batch)[0].pred_det_instances
            yield found

    def training_batch(self, clip: Sequence[Tensor], truth: InstanceData) -> dict:
        """Return what ``train_step`` takes for a clip that starts with its key frame."""
        batch = _batch(clip[0], clip[1:])
        batch['data_samples'][0].gt_instances = truth
        return batch


def _batch(key: Tensor, refs: Sequence[Tensor], **about: int) -> dict:
    size = tuple(key.shape[-2:])
    metainfo = dict(about, img_shape=size, ori_shape=size, scale_factor=(1.0, 1.0))
    inputs = {'img': [key[None]], 'ref_img': [torch.stack(list(refs))]}
    return {'inputs': inputs, 'data_samples': [TrackDataSample(metainfo=metainfo)]}
