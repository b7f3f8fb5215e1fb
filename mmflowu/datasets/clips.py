"""What the detection data sets share: annotated key frames, and clips around them."""

import copy
import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from mmflowu.annotations import NO_TRACK, FrameAnnotation
from mmflowu.errors import InputError
from mmflowu.fileio.files import require_folder
from mmflowu.fileio.ilsvrc import VID_CLASSES, label_map


class ClipDataset(BaseDataset):
    """A part of an ILSVRC folder, read through an ordinary MMDetection pipeline.

    In training, ``inputs`` is a ``(1 + num_refs, 3, H, W)`` clip with the key frame first. In test
    mode, or if ``window`` is (0, 0), it is the ``(3, H, W)`` key frame alone.

    Args:
        data_root: The folder that holds ``Data`` and ``Annotations``.
        split: The sub-folder to read, such as 'train' or 'val'.
        list_file: A list of frames, as an absolute path or below ``data_root``. 'auto' takes FGFA's
            training list if it is in ``ImageSets``. None finds the frames in the tree.
        num_refs: The number of reference frames in a training clip.
        **kwargs: Those of MMEngine's ``BaseDataset``. ``metainfo`` may give other ``classes``.

    Attributes:
        window: The (past, future) reach of the references. The training loop copies the model's.
    """

    METAINFO: ClassVar[dict] = {'classes': VID_CLASSES}
    PART: ClassVar[str]
    TRAIN_LIST: ClassVar[str]

    def __init__(
        self,
        data_root: str,
        split: str = 'train',
        list_file: str | None = 'auto',
        num_refs: int = 2,
        **kwargs: Any,
    ) -> None:
        self.images = Path(data_root, 'Data', self.PART)
        self.annotations = Path(data_root, 'Annotations', self.PART)
        self.split = split
        if list_file == 'auto':
            has_list = split == 'train' and Path(data_root, self.TRAIN_LIST).exists()
            list_file = self.TRAIN_LIST if has_list else None
        self.list_file = Path(data_root, list_file) if list_file else None
        self.num_refs = num_refs
        self.window = (0, 0)
        super().__init__(data_root=str(data_root), **kwargs)

    def load_frames(self, labels: dict[str, int]) -> list[dict]:
        """Return each key frame's ``img_path``, ``annotation`` and whether it is ``scored``."""
        raise NotImplementedError

    def neighbours(self, annotation: FrameAnnotation) -> Sequence[str]:
        """Return the images of the other frames in a key frame's window."""
        return ()

    def load_data_list(self) -> list[dict]:
        for folder, content in ((self.images, 'images'), (self.annotations, 'annotations')):
            require_folder(
                folder / self.split, f'the {self.split} {content} of ImageNet {self.PART}'
            )
        frames = self.load_frames(label_map(self.metainfo['classes']))
        source = self.list_file or self.images / self.split
        if not frames:
            raise InputError(
                f"{source} gives no frame of ImageNet {self.PART}'s layout and classes"
            )
        print_log(f'ImageNet {self.PART}: {len(frames):,} frames from {source}', 'current')
        if self.test_mode:
            for frame in frames:
                _check_for_scoring(frame['annotation'], frame['img_path'])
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

    def _clip(self, info: dict) -> dict | None:
        # A still image is its own reference, which teaches the flow that nothing moved.
        choices = self.neighbours(info['annotation']) or [info['img_path']]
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


def _check_for_scoring(annotation: FrameAnnotation, image: str) -> None:
    for (x1, y1, x2, y2), _, _ in annotation.instances:
        if x2 < x1 or y2 < y1:
            raise InputError(f'The annotation of {image} has the inverted box {(x1, y1, x2, y2)}')
    tracks = [instance.track for instance in annotation.instances if instance.track != NO_TRACK]
    if len(set(tracks)) < len(tracks):
        raise InputError(f'The annotation of {image} repeats a track id: {tracks}')
    if min(annotation.width, annotation.height) < 1:
        raise InputError(f'The annotation of {image} gives it no size')
