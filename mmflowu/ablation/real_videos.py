"""Public videos with ground truth, split into those for tuning and those for reporting."""

import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from mmflowu.annotations import FrameAnnotation, Instance
from mmflowu.fileio.files import require_folder
from mmflowu.fileio.frames import read_frames
from mmflowu.fileio.ilsvrc import read_ilsvrc
from mmflowu.fileio.mot import read_mot

MAX_FRAMES = 100
# COCO has no lizard, so any of its animals counts as one.
ANIMALS = ('bird', 'cat', 'dog', 'horse', 'sheep', 'cow', 'elephant', 'bear', 'zebra', 'giraffe')


@dataclass(frozen=True)
class RealVideo:
    """A video whose labelled objects are all of one kind.

    Attributes:
        name: Its name in its data set.
        data_set: 'mot15', 'imagenet_vid' or 'davis2016'.
        classes: The COCO classes that count as its objects. DAVIS names none, so those of its
            videos are model-labelled.
        is_file: Whether it is a file in ``videos``, and not a folder of frames in its data set.
    """

    name: str
    data_set: str
    classes: tuple[str, ...]
    is_file: bool = False

    def frames(self, root: Path) -> list[np.ndarray]:
        """Read the first ``MAX_FRAMES`` frames."""
        source = {
            'mot15': f'mot15/train/{self.name}/img1',
            'imagenet_vid': f'imagenet_vid/Data/VID/val/{self.name}',
            'davis2016': f'davis2016/JPEGImages/480p/{self.name}',
        }[self.data_set]
        if self.is_file:
            source = f'videos/{self.name}.{"avi" if self.data_set == "mot15" else "mp4"}'
        return list(islice(read_frames(root / source), MAX_FRAMES))

    def truth(self, root: Path) -> list[FrameAnnotation]:
        """Read those frames' boxes."""
        folder = require_folder(root / self.data_set, f'the video {self.name}')
        if self.data_set == 'mot15':
            frames = read_mot([folder / f'train/{self.name}/gt/gt.txt']).frames
        elif self.data_set == 'imagenet_vid':
            frames = _archived(folder / 'val_annotations_xml.tar.gz', self.name)
        else:
            frames = list(_boxes_of_masks(folder / f'Annotations/480p/{self.name}'))
        return frames[:MAX_FRAMES]


SPLITS = {
    'tune': (
        RealVideo('TUD-Stadtmitte', 'mot15', ('person',)),
        RealVideo('PETS09-S2L1', 'mot15', ('person',), is_file=True),
        RealVideo('dog', 'davis2016', ('dog',)),
        RealVideo('car-shadow', 'davis2016', ('car',)),
        RealVideo('motocross-jump', 'davis2016', ('motorcycle',)),
    ),
    'test': (
        RealVideo('TUD-Campus', 'mot15', ('person',)),
        RealVideo('ILSVRC2015_val_00007010', 'imagenet_vid', ('airplane',)),
        RealVideo('ILSVRC2015_val_00013002', 'imagenet_vid', ANIMALS, is_file=True),
        RealVideo('libby', 'davis2016', ('dog',)),
        RealVideo('drift-straight', 'davis2016', ('car',)),
        RealVideo('horsejump-high', 'davis2016', ('horse',)),
    ),
}


def degrade(frames: list[np.ndarray], name: str, seed: int) -> list[np.ndarray]:
    """Give a random third of a video's frames motion blur, defocus or heavy noise."""
    rng = np.random.default_rng([seed, *name.encode()])
    chosen = rng.choice(len(frames), len(frames) // 3, replace=False)
    return [_spoil(frame, rng) if index in chosen else frame for index, frame in enumerate(frames)]


def _spoil(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side, kind = max(frame.shape), rng.choice(['shake', 'defocus', 'noise'])
    if kind == 'defocus':
        return cv2.GaussianBlur(frame, (0, 0), 0.0075 * side)
    if kind == 'noise':
        return np.rint(rng.normal(frame, 60).clip(0, 255)).astype(np.uint8)
    reach, angle = round(0.03 * side), rng.uniform(0, np.pi)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return cv2.filter2D(frame, -1, kernel / kernel.sum())


def _archived(archive: Path, name: str) -> list[FrameAnnotation]:
    with tarfile.open(archive) as files, tempfile.TemporaryDirectory() as folder:
        for member in files:
            if Path(member.name).parent.name == name and (file := files.extractfile(member)):
                Path(folder, Path(member.name).name).write_bytes(file.read())
        return read_ilsvrc(Path(folder)).frames


def _boxes_of_masks(folder: Path) -> Iterator[FrameAnnotation]:
    for index, mask in enumerate(read_frames(folder)):
        x, y, width, height = cv2.boundingRect(mask.max(2))
        objects = (Instance((x, y, x + width, y + height), 0, 0),) if width else ()
        yield FrameAnnotation(folder.name, index, mask.shape[1], mask.shape[0], objects)
