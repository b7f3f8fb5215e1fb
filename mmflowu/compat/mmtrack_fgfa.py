"""mmflowu's FGFA, as a model that MMTracking's loaders, loops and metrics can drive."""

from collections import deque
from typing import Any

import torch
from torch import Tensor

from mmflowu.compat.mmtrack_data import raw_frames
from mmflowu.errors import InputError
from mmflowu.models import FGFA, VideoStream
from mmflowu.registry import MODELS

_NORMALISATION = ('mean', 'std', 'bgr_to_rgb', 'rgb_to_bgr', 'pad_size_divisor', 'pad_value')
_GEOMETRY = ('img_shape', 'ori_shape', 'scale_factor')


@MODELS.register_module()
class TrackFGFA(FGFA):
    """Takes the place of ``FGFA`` in MMTracking's config. Its checkpoints load into :class:`FGFA`.

    The window is the one that MMTracking's ``ref_img_sampler`` delivers.

    Args:
        detector: As in MMTracking.
        data_preprocessor: Its ``TrackDataPreprocessor``.
        **kwargs: Those of :class:`FGFA`, but for ``window``.
    """

    def __init__(self, detector: dict, data_preprocessor: dict, **kwargs: Any) -> None:
        if 'window' in kwargs:
            raise InputError("In MMTracking, set the window in the data set's ref_img_sampler")
        self._host = {k: data_preprocessor[k] for k in _NORMALISATION if k in data_preprocessor}
        own = dict(self._host, type='DetDataPreprocessor')
        super().__init__({**detector, 'data_preprocessor': own}, **kwargs)
        self.data_preprocessor = MODELS.build(data_preprocessor)
        self._results: deque = deque()

    def loss(self, inputs: Any, data_samples: list) -> dict[str, Any]:
        batch = zip(inputs['img'], inputs['ref_img'], data_samples, strict=True)
        clips = [self._raw(torch.cat([key, refs]), sample) for key, refs, sample in batch]
        return super().loss(clips, data_samples)

    def predict(self, inputs: Any, data_samples: list) -> list:
        """Frame 0 comes with its whole window, and each later one with the newest reference."""
        sample = data_samples[0]
        if len(data_samples) != 1 or sample.get('frame_stride') != 1:
            raise InputError("Testing needs batches of 1, and 'test_with_fix_stride' with stride=1")
        refs = self._raw(inputs['ref_img'][0], sample)
        if sample.frame_id == 0:
            refs = refs[sample.num_left_ref_imgs :]
            self.window = (sample.num_left_ref_imgs, len(refs) - 1)
            self._stream, self._unseen = VideoStream(self), sample.video_length
            self._results.clear()

        geometry = {key: sample.get(key) for key in _GEOMETRY}
        for frame in refs[: self._unseen]:  # Past the end, the loader repeats the last frame.
            self._results += self._stream.push([frame], [type(sample)(metainfo=geometry)])
            self._unseen -= 1
        if not (self._results or self._unseen):
            self._results += self._stream.flush()
        sample.pred_det_instances = self._results.popleft().pred_instances
        return [sample]

    def _raw(self, images: Tensor, sample: Any) -> Tensor:
        return raw_frames(images, sample.img_shape, self._host)
