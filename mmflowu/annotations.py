"""Ground truth and detections as plain arrays. Nothing here needs torch.

Boxes are (x1, y1, x2, y2) in pixels. Labels count from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmflowu.errors import InputError

NO_TRACK = -1
ANY_CLASS = -1


class Instance(NamedTuple):
    """One object in one frame. Track ids count within a video; a still image has ``NO_TRACK``."""

    box: tuple[float, float, float, float]
    label: int
    track: int


class FrameAnnotation(NamedTuple):
    """One frame's ground truth. A still image is frame 0 of a video of its own.

    A size of 0 is unknown. Detections inside an ``ignored`` region of their class, or of
    ``ANY_CLASS``, are not counted as false.
    """

    video: str
    frame_id: int
    width: int
    height: int
    instances: tuple[Instance, ...]
    ignored: tuple[Instance, ...] = ()

    def check(self, source: object) -> None:
        """Refuse what cannot be scored. ``source`` says where the frame is described."""
        for (x1, y1, x2, y2), _, _ in (*self.instances, *self.ignored):
            if not (x2 >= x1 and y2 >= y1):
                raise InputError(f'{source} has the inverted box {(x1, y1, x2, y2)}')
        if len(self.instances) > 1:
            tracks = [instance.track for instance in self.instances if instance.track != NO_TRACK]
            if len(set(tracks)) < len(tracks):
                raise InputError(f'{source} repeats a track id: {tracks}')


@dataclass(frozen=True)
class GroundTruth:
    """An annotation file or folder, in any format.

    Attributes:
        classes: The name of each label.
        frames: Sorted by video and frame id.
        images: Each frame's image, relative to the data set's folder; '' if unknown.
        image_ids: The number by which result files name each frame.
        class_ids: The number by which they name each class.
    """

    classes: tuple[str, ...]
    frames: list[FrameAnnotation]
    images: list[str]
    image_ids: Sequence[int | str]
    class_ids: Sequence[int | str]


@dataclass(frozen=True)
class Annotations:
    """The ground truth of F frames and their G boxes, a column for each property.

    Attributes:
        classes: The name of each label.
        videos: ``(F,)`` number of each frame's video.
        frame_ids: ``(F,)`` ids, which order each video's frames.
        sizes: ``(F, 2)`` width and height.
        frames: ``(G,)`` index of each box's frame, in rising order.
        boxes: ``(G, 4)``.
        labels: ``(G,)``.
        tracks: ``(G,)``.
        ignored: The ignore regions in place of the boxes, if there are any.
    """

    classes: tuple[str, ...]
    videos: np.ndarray
    frame_ids: np.ndarray
    sizes: np.ndarray
    frames: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    tracks: np.ndarray
    ignored: 'Annotations | None'

    @classmethod
    def from_frames(
        cls, frames: Sequence[FrameAnnotation], classes: Sequence[str]
    ) -> 'Annotations':
        """Gather frames into columns, keeping their order."""
        ignored = None
        if any(frame.ignored for frame in frames):
            regions = [frame._replace(instances=frame.ignored, ignored=()) for frame in frames]
            ignored = cls.from_frames(regions, classes)
        instances = [instance for frame in frames for instance in frame.instances]
        counts = np.array([len(frame.instances) for frame in frames], int)
        return cls(
            classes=tuple(classes),
            videos=np.unique([frame.video for frame in frames], return_inverse=True)[1],
            frame_ids=np.array([frame.frame_id for frame in frames], int),
            sizes=np.array([(frame.width, frame.height) for frame in frames], int).reshape(-1, 2),
            frames=np.repeat(np.arange(len(frames)), counts),
            boxes=np.array([instance.box for instance in instances], float).reshape(-1, 4),
            labels=np.array([instance.label for instance in instances], int),
            tracks=np.array([instance.track for instance in instances], int),
            ignored=ignored,
        )


@dataclass(frozen=True)
class Detections:
    """D detections, in any order.

    Attributes:
        frames: ``(D,)`` index of each one's frame in the :class:`Annotations`.
        boxes: ``(D, 4)`` float32.
        scores: ``(D,)``.
        labels: ``(D,)``.
    """

    frames: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def __getitem__(self, index: np.ndarray | slice) -> 'Detections':
        return Detections(
            self.frames[index], self.boxes[index], self.scores[index], self.labels[index]
        )
