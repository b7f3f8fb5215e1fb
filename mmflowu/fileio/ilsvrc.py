"""ILSVRC's XML annotations, and FGFA's list files."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from mmflowu.annotations import NO_TRACK, FrameAnnotation, GroundTruth, Instance
from mmflowu.errors import InputError
from mmflowu.fileio.files import read_bytes, read_rows, walk_files
from mmflowu.fileio.parse_cache import parse_all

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

# Width, height, and each object's (name, track, x1, y1, x2, y2).
Parsed = tuple[int, int, tuple[tuple, ...]]


def label_map(classes: Sequence[str]) -> dict[str, int]:
    """Map what an XML ``name`` may hold, a class's name or its WordNet id, to the label."""
    labels = {name: label for label, name in enumerate(classes)}
    return labels | {WORDNET_IDS[name]: labels[name] for name in classes if name in WORDNET_IDS}


def read_annotations(
    files: Sequence[tuple[str, str, int]],
    labels: Mapping[str, int],
    skip_other_classes: bool = False,
) -> list[FrameAnnotation]:
    """Read XML files.

    Args:
        files: The path, the video's name and the frame id of each.
        labels: From :func:`label_map`.
        skip_other_classes: Leave out objects that have no label, rather than refuse them.
    """
    return _frames(
        files, parse_all([file[0] for file in files], _parse), labels, skip_other_classes
    )


def read_ilsvrc(folder: Path) -> GroundTruth:
    """Read the XML files below a folder: a sub-folder for each video, and a number for each frame.

    The classes are VID's if the files use its WordNet ids, and otherwise their names, sorted.
    """
    for inner in ('Annotations', 'VID', 'val'):  # A whole download means its validation set.
        folder = folder / inner if (folder / inner).is_dir() else folder
    parts = folder.resolve().parts
    prefix = parts[len(parts) - parts[::-1].index('VID') :] if 'VID' in parts else ()

    files = []
    for path, names in walk_files(folder):
        video = '/'.join((*prefix, *path.relative_to(folder).parts)) or parts[-1]
        for name in names:
            if name.lower().endswith('.xml'):
                if not name[:-4].isdecimal():
                    raise InputError(f"{path / name}: a frame's name must be its number")
                files.append((f'{path}/{name}', video, int(name[:-4])))
    if not files:
        raise InputError(f'{folder} holds no annotations: neither XML files nor gt/gt.txt')
    files.sort(key=lambda file: file[1:])
    for first, second in pairwise(files):
        if first[1:] == second[1:]:
            raise InputError(f'{first[0]} and {second[0]} are the same frame')

    parsed = parse_all([file[0] for file in files], _parse)
    found = {item[0] for _, _, items in parsed for item in items}
    classes = VID_CLASSES if found & {*WORDNET_IDS.values()} else tuple(sorted(filter(None, found)))
    frames = _frames(files, parsed, label_map(classes), skip_other_classes=False)
    for file, frame in zip(files, frames, strict=True):
        frame.check(file[0])
    ids = range(1, len(frames) + 1)
    return GroundTruth(classes, frames, [''] * len(frames), ids, range(1, len(classes) + 1))


def _frames(
    files: Sequence[tuple[str, str, int]],
    parsed: list[Parsed],
    labels: Mapping[str, int],
    skip_other_classes: bool,
) -> list[FrameAnnotation]:
    frames = []
    for (path, video, frame_id), (width, height, items) in zip(files, parsed, strict=True):
        instances = []
        for name, track, x1, y1, x2, y2 in items:
            if name in labels:
                instances.append(Instance((x1, y1, x2, y2), labels[name], track))
            elif not skip_other_classes:
                raise InputError(f"{path}: the class {name!r} is not among the data set's classes")
        frames.append(FrameAnnotation(video, frame_id, width, height, tuple(instances)))
    return frames


def _parse(path: str) -> Parsed:
    content = read_bytes(path)
    try:
        root = ElementTree.fromstring(content)
        items = []
        for element in root.findall('object'):
            box = element.find('bndbox')
            track = (
                NO_TRACK if element.find('trackid') is None else int(_number(element, 'trackid'))
            )
            corners = [_number(box, tag) for tag in ('xmin', 'ymin', 'xmax', 'ymax')]
            items.append(((element.findtext('name') or '').strip(), track, *corners))
        size = root.find('size')
        return int(_number(size, 'width')), int(_number(size, 'height')), tuple(items)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f'Cannot read {path}: {error}') from error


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
