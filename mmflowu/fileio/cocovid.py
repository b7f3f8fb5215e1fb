"""CocoVID JSON: COCO with videos. Plain COCO reads as videos of one frame."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from mmflowu.annotations import NO_TRACK, FrameAnnotation, GroundTruth, Instance
from mmflowu.errors import InputError
from mmflowu.fileio.files import parse_json, read_text, reading


def corners(bbox: list) -> tuple[float, float, float, float]:
    """Turn COCO's [x, y, width, height] into (x1, y1, x2, y2)."""
    x, y, width, height = map(float, bbox)
    if not math.isfinite(x + y + width + height):
        raise ValueError(f'the box {bbox} is not finite')
    if width < 0 or height < 0:
        raise ValueError(f'the box {bbox} is inverted')
    return x, y, x + width, y + height


def read_cocovid(path: Path) -> GroundTruth:
    """Read a file. Annotations with ``iscrowd`` or ``ignore`` are ignore regions of their class."""
    document = parse_json(read_text(path), path)
    with reading(str(path)):
        if not isinstance(document, dict):
            raise ValueError(
                'annotations must be an object with images, annotations and categories'
            )
        categories = dict(sorted(_by_id(document['categories'], path, 'categories').items()))
        images = _by_id(document['images'], path, 'images')
        videos = _by_id(document.get('videos', []), path, 'videos')
        entries = list(document['annotations'])
        _by_id([entry for entry in entries if 'id' in entry], path, 'annotations')
        classes = tuple(category['name'] for category in categories.values())
        if not all(name and isinstance(name, str) for name in classes):
            raise ValueError(f'every category needs a name, and these are {classes}')
        names = {key: str(video.get('name', key)) for key, video in videos.items()}
        for kind, values in (('categories', classes), ('videos', names.values())):
            if len(set(values)) < len(values):
                raise ValueError(f'two {kind} have the same name')

    labels = {key: label for label, key in enumerate(categories)}
    tracks: dict[Any, int] = {None: NO_TRACK, NO_TRACK: NO_TRACK}
    boxes: dict[tuple[Any, bool], list[Instance]] = defaultdict(list)
    for index, entry in enumerate(entries):
        with reading(f'{path}, annotations[{index}]'):
            image_id, label = (
                _known(entry, 'image_id', images),
                labels[_known(entry, 'category_id', labels)],
            )
            track = tracks.setdefault(entry.get('instance_id'), len(tracks))
            ignored = bool(entry.get('iscrowd') or entry.get('ignore'))
            boxes[image_id, ignored].append(Instance(corners(entry['bbox']), label, track))

    frames: dict[tuple[str, int], tuple[FrameAnnotation, str, Any]] = {}
    for image_id, image in images.items():
        with reading(place := f'{path}, image {image_id}'):
            key = (f'image {image_id}', 0)
            if 'video_id' in image:
                video_id = _known(image, 'video_id', names) if names else image['video_id']
                key = (names.get(video_id, str(video_id)), int(image['frame_id']))
            if key in frames:
                raise ValueError(f'the video {key[0]} has the frame {key[1]} twice')
            size = (int(image.get('width', 0)), int(image.get('height', 0)))
            # Sorted, so that the entries' order decides no tie.
            found = [tuple(sorted(boxes[image_id, ignored])) for ignored in (False, True)]
            frame = FrameAnnotation(*key, *size, found[0], found[1])
            frame.check(place)
            frames[key] = (frame, image.get('file_name', ''), image_id)
    if not frames:
        raise InputError(f'{path} has no images')
    ordered, files, image_ids = map(
        list, zip(*(frames[key] for key in sorted(frames)), strict=True)
    )
    return GroundTruth(classes, ordered, files, image_ids, list(categories))


def _by_id(entries: list[dict], path: Path, kind: str) -> dict[Any, dict]:
    by_id = {}
    for entry in entries:
        if entry['id'] in by_id:
            raise InputError(f'{path}: two {kind} have the id {entry["id"]}')
        by_id[entry['id']] = entry
    return by_id


def _known(entry: dict, key: str, known: dict) -> Any:
    if entry[key] not in known:
        raise ValueError(f'the {key} {entry[key]!r} is unknown')
    return entry[key]
