"""Your own videos, annotated in CocoVID JSON or in MOTChallenge's layout."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import print_log

from mmflowu.annotations import ANY_CLASS, FrameAnnotation, Instance
from mmflowu.datasets.clips import ClipDataset, Video
from mmflowu.errors import InputError
from mmflowu.fileio.ground_truth import read_ground_truth
from mmflowu.registry import DATASETS


@DATASETS.register_module()
class AnnotatedVideos(ClipDataset):
    """Frames with the annotations that ``mmflowu score`` reads.

    Args:
        data_root: The folder of the MOT sequences, or the one that CocoVID's file names start from.
        ann_file: The CocoVID file, as an absolute path or below ``data_root``.
        videos: The names of the videos to use; by default, all.
        key_frame_step: Only every so many frames are key frames, for training or for scoring.
        class_map: Renames the annotations' classes to those of ``metainfo``. None drops a class.
        **kwargs: Those of :class:`ClipDataset`. The classes are the annotations' own, unless
            ``metainfo`` gives the detector's.
    """

    def __init__(
        self,
        data_root: str,
        ann_file: str = '',
        videos: str | Sequence[str] | None = None,
        key_frame_step: int = 1,
        class_map: dict[str, str | None] | None = None,
        **kwargs: Any,
    ) -> None:
        self.source = Path(data_root, ann_file)
        self.chosen = [videos] if isinstance(videos, str) else videos
        self.key_frame_step = key_frame_step
        self.class_map = class_map or {}
        super().__init__(data_root=str(data_root), **kwargs)

    def load_frames(self) -> list[dict]:
        truth = read_ground_truth(self.source)
        labels = self._labels(truth.classes)
        pairs = zip(truth.frames, truth.images, strict=True)
        by_video = {name: list(run) for name, run in groupby(pairs, lambda pair: pair[0].video)}

        frames = []
        for name in dict.fromkeys(self.chosen or by_video):
            if name not in by_video:
                raise InputError(
                    f'{self.source} has no video {name!r}; its first is {min(by_video)!r}'
                )
            annotations, files = zip(*by_video[name], strict=True)
            frame_ids = np.array([annotation.frame_id for annotation in annotations])
            self.videos[name] = Video(self.data_root, frame_ids, np.array(files))
            for position, (annotation, file) in enumerate(by_video[name]):
                path = Path(self.data_root, file)
                if not path.is_file():
                    raise InputError(
                        f'Frame {annotation.frame_id} of {name} has no image at {path}'
                    )
                is_key = position % self.key_frame_step == 0
                if is_key or self.test_mode:
                    annotation = _relabelled(annotation, labels)
                    frames.append(
                        {'img_path': str(path), 'annotation': annotation, 'scored': is_key}
                    )
        print_log(
            f'{len(frames):,} frames of {len(self.videos)} videos from {self.source}', 'current'
        )
        return frames

    def _labels(self, names: Sequence[str]) -> dict[int, int]:
        """Map the annotations' labels to the detector's, leaving out the dropped ones."""
        renamed = [self.class_map.get(name, name) for name in names]
        classes = self._metainfo.setdefault('classes', tuple(dict.fromkeys(filter(None, renamed))))
        if unknown := [name for name in renamed if name and name not in classes]:
            raise InputError(
                f'{self.source} has the class {unknown[0]!r}, which metainfo lacks; see class_map'
            )
        return {ANY_CLASS: ANY_CLASS} | {
            i: classes.index(name) for i, name in enumerate(renamed) if name
        }


def _relabelled(frame: FrameAnnotation, labels: dict[int, int]) -> FrameAnnotation:
    def convert(instances: tuple[Instance, ...]) -> tuple[Instance, ...]:
        return tuple(i._replace(label=labels[i.label]) for i in instances if i.label in labels)

    return frame._replace(instances=convert(frame.instances), ignored=convert(frame.ignored))
