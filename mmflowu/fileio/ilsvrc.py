"""ILSVRC's XML annotations, and FGFA's list files."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from mmflowu.annotations import NO_TRACK, FrameAnnotation, Instance
from mmflowu.errors import InputError
from mmflowu.fileio.files import read_bytes, read_rows

WORDNET_IDS = {
    'airplane': 'n02691156', 'antelope': 'n02419796', 'bear': 'n02131653',
    'bicycle': 'n02834778', 'bird': 'n01503061', 'bus': 'n02924116',
    'car': 'n02958343', 'cattle': 'n02402425', 'dog': 'n02084071',
    'domestic_cat': 'n02121808', 'elephant': 'n02503517', 'fox': 'n02118333',
    'giant_panda': 'n02510455', 'hamster': 'n02342885', 'horse': 'n02374451',
    'lion': 'n02129165', 'lizard': 'n01674464', 'monkey': 'n02484322',
    'motorcycle': 'n03790512', 'rabbit': 'n02324045', 'red_panda': 'n02509815',
    'sheep': 'n02411705', 'snake': 'n01726692', 'squirrel': 'n02355227',
    'tiger': 'n02129604', 'train': 'n04468005', 'turtle': 'n01662784',
    'watercraft': 'n04530566', 'whale': 'n02062744', 'zebra': 'n02391049',
}  # fmt: skip
VID_CLASSES = tuple(WORDNET_IDS)


def label_map(classes: Sequence[str]) -> dict[str, int]:
    """Map what an XML ``name`` may hold, a class's name or its WordNet id, to the label."""
    labels = {name: label for label, name in enumerate(classes)}
    return labels | {WORDNET_IDS[name]: labels[name] for name in classes if name in WORDNET_IDS}


def read_annotation(
    path: str | Path,
    video: str,
    frame_id: int,
    labels: Mapping[str, int],
    skip_other_classes: bool = False,
) -> FrameAnnotation:
    """Read one frame's XML file.

    Args:
        path: The file.
        video: The name of the frame's video.
        frame_id: The frame's number.
        labels: From :func:`label_map`.
        skip_other_classes: Leave out objects that have no label, rather than refuse them.
    """
    content = read_bytes(path)
    try:
        root = ElementTree.fromstring(content)
        instances = []
        for element in root.findall('object'):
            name = (element.findtext('name') or '').strip()
            if name in labels:
                instances.append(_instance(element, labels[name]))
            elif not skip_other_classes:
                raise ValueError(f"the class {name!r} is not among the data set's classes")
        size = root.find('size')
        width, height = int(_number(size, 'width')), int(_number(size, 'height'))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f'Cannot read {path}: {error}') from error
    return FrameAnnotation(video, frame_id, width, height, tuple(instances))


def _instance(element: ElementTree.Element, label: int) -> Instance:
    box = element.find('bndbox')
    x1, y1, x2, y2 = (_number(box, tag) for tag in ('xmin', 'ymin', 'xmax', 'ymax'))
    track = NO_TRACK if element.find('trackid') is None else int(_number(element, 'trackid'))
    return Instance((x1, y1, x2, y2), label, track)


def _number(parent: ElementTree.Element | None, tag: str) -> float:
    text = None if parent is None else parent.findtext(tag)
    if not text:
        raise ValueError(f'<{tag}> is missing or empty')
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(f'<{tag}> is {text}')
    return value


def read_image_list(path: Path, split: str) -> list[str]:
    """Read a DET list such as ``DET_train_30classes.txt``. Repeated lines are kept.

    Returns:
        Each line's image, as a path below ``Data/DET`` with no extension.
    """
    return [_in_split(words[0], split) for _, words in read_rows(path)]


def read_video_list(path: Path, split: str) -> list[tuple[str, int | None]]:
    """Read a VID list. Repeated lines are kept.

    A line is ``video/frame [index]``, or ``video index frame length``.

    Returns:
        Each line's video, as a path below ``Data/VID``, and its frame. The frame is None for a
        line that stands for a whole video, as in ``VID_val_videos.txt``.
    """
    rows, entries = read_rows(path), []
    for place, words in rows:
        name = PurePosixPath(_in_split(words[0], split))
        video, frame = (name, words[2]) if len(words) == 4 else (name.parent, name.name)
        if len(words) not in (1, 2, 4) or not frame.isdecimal():
            raise InputError(
                f"{place}: expected 'video/frame index' or 'video index frame length', "
                f'not {" ".join(words)!r}'
            )
        entries.append((str(video), int(frame)))
    # The list of videos has the training list's four columns, with every frame set to 0.
    if all(len(words) == 4 for _, words in rows) and not any(frame for _, frame in entries):
        return [(video, None) for video, _ in entries]
    return list(entries)


def _in_split(name: str, split: str) -> str:
    """FGFA's lists start each path with the split, and ImageNet's own lists do not."""
    return name if name.startswith(f'{split}/') else f'{split}/{name}'
