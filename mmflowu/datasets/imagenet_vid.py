"""ImageNet VID."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import print_log

from mmflowu.datasets.clips import Video
from mmflowu.datasets.ilsvrc import ILSVRCPart
from mmflowu.errors import InputError
from mmflowu.fileio.files import numbered_files, require_folder, walk_files
from mmflowu.fileio.ilsvrc import read_annotations, read_video_list
from mmflowu.registry import DATASETS

_IMAGE_SUFFIXES = ('jpeg', 'jpg', 'png')


@DATASETS.register_module()
class ImageNetVID(ILSVRCPart):
    """The videos under ``Data/VID``: folders of frames whose names are numbers.

    In test mode it holds every frame of its videos, in order. A ``list_file`` of frames then says
    which are scored; the others are still their neighbours.

    Args:
        data_root: See :class:`ILSVRCPart`.
        frames_per_video: Training takes this many evenly spaced key frames from each video, unless
            ``list_file`` names the frames.
        **kwargs: Those of :class:`ILSVRCPart`.
    """

    PART = 'VID'
    TRAIN_LIST = 'ImageSets/VID_train_15frames.txt'

    def __init__(self, data_root: str, frames_per_video: int = 15, **kwargs: Any) -> None:
        self.frames_per_video = frames_per_video
        super().__init__(data_root, **kwargs)

    def find_frames(self, labels: dict[str, int]) -> list[dict]:
        keys = self._key_frames()
        wanted = set(keys)
        if self.test_mode:
            self._check_complete()
            keys = [
                (name, i) for name, video in self.videos.items() for i in range(len(video.files))
            ]

        images, files = [], []
        for name, position in keys:
            video = self.videos[name]
            file, frame_id = str(video.files[position]), int(video.frame_ids[position])
            images.append(f'{video.folder}/{file}')
            files.append(
                (f'{self.annotations}/{name}/{file.rpartition(".")[0]}.xml', name, frame_id)
            )
        return [
            {'img_path': image, 'annotation': annotation, 'scored': key in wanted}
            for key, image, annotation in zip(
                keys, images, read_annotations(files, labels), strict=True
            )
        ]

    def _key_frames(self) -> list[tuple[str, int]]:
        """Find the videos, and return each key frame's video and position in it."""
        entries: list[tuple[str, int | None]]
        if self.list_file:
            entries = read_video_list(self.list_file, self.split)
            for name in dict(entries):
                folder = require_folder(self.images / name, f'a video of {self.list_file}')
                self.videos[name] = _index(*next(walk_files(folder)), _IMAGE_SUFFIXES)
        else:
            self.videos = self._find(self.images, _IMAGE_SUFFIXES)
            entries = [(name, None) for name in self.videos]
            if absent := self._find(self.annotations, ('xml',)).keys() - self.videos.keys():
                message = (
                    f'{len(absent)} annotated videos have no frames in {self.images} and are left '
                    f'out, such as {min(absent)}'
                )
                print_log(message, 'current', logging.WARNING)
        return [(name, at) for name, frame in entries for at in self._positions(name, frame)]

    def _positions(self, name: str, frame_id: int | None) -> list[int]:
        frame_ids = self.videos[name].frame_ids
        if frame_id is not None:
            positions = np.flatnonzero(frame_ids == frame_id).tolist()
        else:
            count = len(frame_ids) if self.test_mode else min(self.frames_per_video, len(frame_ids))
            positions = [(2 * i + 1) * len(frame_ids) // (2 * count) for i in range(count)]
        if not positions:
            frame = 'frames' if frame_id is None else f'frame {frame_id}'
            raise InputError(f'{self.images / name} has no {frame}, which {self.list_file} lists')
        return positions

    def _find(self, root: Path, suffixes: tuple[str, ...]) -> dict[str, Video]:
        videos = (
            (folder.relative_to(root).as_posix(), _index(folder, files, suffixes))
            for folder, files in walk_files(root / self.split)
        )
        return {name: video for name, video in videos if len(video.files)}

    def _check_complete(self) -> None:
        """A frame with boxes and no image would otherwise drop out of the score unnoticed."""
        for name, video in self.videos.items():
            folder = require_folder(self.annotations / name, "that video's annotations")
            annotated = _index(*next(walk_files(folder)), ('xml',))
            if len(missing := np.setdiff1d(annotated.frame_ids, video.frame_ids)):
                raise InputError(f'{self.images / name} lacks the annotated frame {missing[0]}')


def _index(folder: Path, files: list[str], suffixes: tuple[str, ...]) -> Video:
    frames = numbered_files(folder, files, suffixes)
    return Video(str(folder), np.array(list(frames), int), np.array(list(frames.values()), str))
