"""What the detection data sets share: annotated key frames, and clips around them."""

import copy
import logging
import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from mmflowu.annotations import FrameAnnotation


class Video(NamedTuple):
    """A video's frames in order. Arrays, unlike lists, stay shared between loader processes."""

    folder: str
    frame_ids: np.ndarray
    files: np.ndarray


class ClipDataset(BaseDataset):
    """Annotated frames, read through an ordinary MMDetection pipeline.

    In training, ``inputs`` is a ``(1 + num_refs, 3, H, W)`` clip with the key frame first. In test
    mode, or if ``window`` is (0, 0), it is the ``(3, H, W)`` key frame alone.

    Args:
        num_refs: The number of reference frames in a training clip.
        **kwargs: Those of MMEngine's ``BaseDataset``.

    Attributes:
        window: The (past, future) reach of the references. The training loop copies the model's.
    """

    def __init__(self, num_refs: int = 2, **kwargs: Any) -> None:
        self.num_refs = num_refs
        self.window = (0, 0)
        self.videos: dict[str, Video] = {}
        super().__init__(**kwargs)

    def load_frames(self) -> list[dict]:
        """Return each key frame's ``img_path``, ``annotation`` and whether it is ``scored``.

        A data set of videos also fills ``videos``.
        """
        raise NotImplementedError

    def load_data_list(self) -> list[dict]:
        frames = self.load_frames()
        if self.test_mode:
            for frame in frames:
                frame['annotation'].check(f'The annotation of {frame["img_path"]}')
        elif flat := [f['img_path'] for f in frames if not all(_have_area(f['annotation']))]:
            message = f'Boxes with no area are left out of {len(flat)} images, such as {flat[0]}'
            print_log(message, 'current', logging.WARNING)
        return frames

    def prepare_data(self, idx: int) -> dict | None:
        info = self.get_data_info(idx)
        truth: FrameAnnotation = info['annotation']
        instances = [
            {'bbox': list(instance.box), 'bbox_label': instance.label, 'ignore_flag': 0}
            for instance, has_area in zip(truth.instances, _have_area(truth), strict=True)
            if has_area
        ]
        instances += [
            {'bbox': list(region.box), 'bbox_label': max(region.label, 0), 'ignore_flag': 1}
            for region in truth.ignored
        ]
        info.update(img_id=idx, width=truth.width, height=truth.height, instances=instances)
        if not self.test_mode:
            return self._clip(info) if any(self.window) else self.pipeline(info)
        packed = self.pipeline(info)
        packed['data_samples'].set_metainfo(
            dict(
                video=truth.video, frame_id=truth.frame_id, annotation=truth, scored=info['scored']
            )
        )
        return packed

    def _neighbours(self, annotation: FrameAnnotation) -> list[str]:
        """Return the images of the other frames in a key frame's window."""
        if (video := self.videos.get(annotation.video)) is None:
            return []
        key = int(np.searchsorted(video.frame_ids, annotation.frame_id))
        past, future = self.window
        files = [*video.files[max(key - past, 0) : key], *video.files[key + 1 : key + 1 + future]]
        return [str(Path(video.folder, file)) for file in files]

    def _clip(self, info: dict) -> dict | None:
        # A still image is its own reference, which teaches the flow that nothing moved.
        choices = self._neighbours(info['annotation']) or [info['img_path']]
        refs = np.random.choice(choices, self.num_refs, replace=len(choices) < self.num_refs)

        # Each frame starts from the same random state and the key frame's boxes. So every
        # transform repeats its choices, even one that looks at the boxes, as a random crop does.
        numpy_state, python_state = np.random.get_state(), random.getstate()
        packed = []
        for path in (info['img_path'], *refs.tolist()):
            np.random.set_state(numpy_state)
            random.setstate(python_state)
            packed.append(self.pipeline(copy.deepcopy(info) | {'img_path': path}))
            if packed[-1] is None:
                return None
        return packed[0] | {'inputs': torch.stack([frame['inputs'] for frame in packed])}


def _have_area(annotation: FrameAnnotation) -> list[bool]:
    return [x2 > x1 and y2 > y1 for (x1, y1, x2, y2), _, _ in annotation.instances]
