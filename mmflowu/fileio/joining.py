"""Finds the frames and classes that other files name among the annotations'."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from mmflowu.annotations import GroundTruth
from mmflowu.errors import InputError
from mmflowu.fileio.files import parse_json, read_rows, read_text, reading
from mmflowu.fileio.ilsvrc import label_map

DROPPED = -1


class Join:
    """The look-ups. Each raises ``ValueError`` for what the annotations do not have.

    Args:
        truth: The annotations.
        frame_list: A file of videos or of ``video/frame`` lines, such as FGFA's, that are to be
            scored. If it numbers the frames, result files use its numbers.
        class_map: A JSON object from a detector's class names or numbers to the annotations' names.
            null drops a class, and the key '*' stands for every class that is otherwise unknown.

    Attributes:
        scored: ``(F,)``, the frames of ``frame_list``, or all.
    """

    def __init__(
        self, truth: GroundTruth, frame_list: Path | None = None, class_map: Path | None = None
    ) -> None:
        self.truth = truth
        self._frame_of_id = {image_id: index for index, image_id in enumerate(truth.image_ids)}
        self._labels: dict[object, int] = {key: label for label, key in enumerate(truth.class_ids)}
        self._labels.update(label_map(truth.classes).items())
        self.scored = np.full(len(truth.frames), frame_list is None)
        if frame_list:
            self._read_list(frame_list)
        if class_map:
            self._read_class_map(class_map)

    def label(self, name_or_id: object) -> int:
        """Return a class's label, or ``DROPPED``."""
        label = self._labels.get(name_or_id, self._labels.get('*'))
        if label is None:
            raise ValueError(f'the annotations have no class {name_or_id!r}; see --class-map')
        return label

    def frame_with_id(self, image_id: object) -> int:
        """Return the index of the frame that COCO or devkit results give this number."""
        if image_id not in self._frame_of_id:
            raise ValueError(f'the annotations have no frame number {image_id!r}')
        return self._frame_of_id[image_id]

    def frame(self, video: str, frame_id: int) -> int:
        """Return the index of a video's frame."""
        frames = self._video(video)
        if frame_id not in frames:
            raise ValueError(f'the video {video} has no frame {frame_id}')
        return frames[frame_id]

    def nth_frame(self, video: str, position: int) -> int:
        """Like :meth:`frame`, counting from 0 whatever the ids are."""
        frames = self._video(video)
        if position not in range(len(frames)):
            raise ValueError(
                f'the video {video} has {len(frames)} frames, and no frame {position!r}'
            )
        return next(iter(frames.values())) + int(position)

    @cached_property
    def _videos(self) -> dict[str, dict[int, int]]:
        videos: dict[str, dict[int, int]] = defaultdict(dict)
        for index, frame in enumerate(self.truth.frames):
            videos[frame.video][frame.frame_id] = index
        return dict(videos)

    @cached_property
    def _names(self) -> set[str]:
        return {frame.video for frame in self.truth.frames}

    def _video(self, name: str) -> dict[int, int]:
        """A video also goes by the last part of its path, with or without a file's extension."""
        if name not in self._videos:
            short = (PurePosixPath(name).name, PurePosixPath(name).stem)
            matches = [video for video in self._names if video.rpartition('/')[2] in short]
            if len(matches) != 1:
                raise ValueError(f'the annotations have {len(matches) or "no"} videos named {name}')
            self._videos[name] = self._videos[matches.pop()]
        return self._videos[name]

    def _read_list(self, path: Path) -> None:
        rows = read_rows(path)
        numbers: dict[int, int] = {}
        if not rows:
            raise InputError(f'{path} lists nothing')
        whole_videos = all(len(words) != 4 or words[2] == '0' for _, words in rows)
        for place, words in rows:
            video, _, frame = words[0].rpartition('/')
            with reading(place):
                if len(words) == 4 and not whole_videos:
                    indices = [self.frame(words[0], int(words[2]))]
                elif (
                    len(words) != 4 and video and frame.isdecimal() and words[0] not in self._videos
                ):
                    indices = [self.frame(video, int(frame))]
                else:
                    indices = list(self._video(words[0]).values())
                self.scored[indices] = True
                if len(words) > 1 and whole_videos:
                    for number, index in enumerate(indices, int(float(words[1]))):
                        if numbers.setdefault(number, index) != index:
                            raise ValueError(f'two frames have the number {number}')
        if any(self._frame_of_id.get(number) != index for number, index in numbers.items()):
            self._frame_of_id = dict(numbers.items())

    def _read_class_map(self, path: Path) -> None:
        mapping, labels = parse_json(read_text(path), path), label_map(self.truth.classes)
        if not isinstance(mapping, dict):
            raise InputError(f'{path} must be a JSON object, such as {{"cat": "domestic_cat"}}')
        for source, target in mapping.items():
            if target is not None and str(target) not in labels:
                raise InputError(f'{path}: the annotations have no class {target!r}')
            self._labels[source] = DROPPED if target is None else labels[str(target)]
        if numbers := {int(k): self._labels[k] for k in mapping if k.isdecimal()}:
            # The detector's numbers are not the annotations', so none may be taken for theirs.
            self._labels = {k: v for k, v in self._labels.items() if isinstance(k, str)}
            self._labels.update(numbers.items())
