"""Files of detections."""

import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmflowu.annotations import Detections, FrameAnnotation
from mmflowu.errors import InputError
from mmflowu.fileio.cocovid import corners
from mmflowu.fileio.files import atomic_write, parse_json, read_text, reading
from mmflowu.fileio.joining import Join
from mmflowu.fileio.table import Table

_NPZ_FORMAT = 1
Place = Callable[[int], str]


def write_npz(
    path: Path, frames: Sequence[FrameAnnotation], classes: Sequence[str], detections: Detections
) -> None:
    """Save detections with the names of their frames and classes, as plain arrays."""
    with atomic_write(path) as file:
        np.savez(
            file,
            format=_NPZ_FORMAT,
            classes=list(classes),
            videos=[frame.video for frame in frames],
            frame_ids=[frame.frame_id for frame in frames],
            frames=detections.frames.astype(np.int32),
            boxes=detections.boxes,
            scores=detections.scores,
            labels=detections.labels.astype(np.int32),
        )


def read_results(path: Path, join: Join) -> Detections:
    """Read ``.npz``, ``.jsonl``, ``.json`` or devkit text. Dropped classes have the label -1."""
    readers = {'.npz': _read_npz, '.jsonl': _read_lines, '.json': _read_json}
    if path.suffix == '.pkl':
        raise InputError(f'{path}: a pickle can run code; use the predictions.npz beside the log')
    return _checked(*readers.get(path.suffix.lower(), _read_devkit)(path, join))


def _checked(found: Detections, place: Place) -> Detections:
    x1, y1, x2, y2 = found.boxes.T
    for wrong, reason in (
        (~np.isfinite(found.scores), 'the score is not finite'),
        (~np.isfinite(found.boxes).all(1), 'the box is not finite'),
        ((x2 < x1) | (y2 < y1), 'the box is inverted'),
    ):
        if wrong.any():
            raise InputError(f'{place(int(wrong.argmax()))}: {reason}')
    return found


def _translate(values: np.ndarray, look_up: Callable[[Any], int], place: Place) -> np.ndarray:
    """Look each distinct value up once."""
    distinct = np.unique(values)
    found = np.empty(len(distinct), np.int32)
    for index, value in enumerate(distinct.tolist()):
        try:
            found[index] = look_up(value)
        except ValueError as error:
            raise InputError(f'{place(int(np.argmax(values == value)))}: {error}') from error
    return found[np.searchsorted(distinct, values)]


def _read_devkit(path: Path, join: Join) -> tuple[Detections, Place]:
    table = Table(path, 'frame class score x1 y1 x2 y2', None, exact=True)
    if not len(table.rows):
        raise InputError(f'{path} is empty')
    frames = _translate(table.integers(0), join.frame_with_id, table.place)
    labels = _translate(table.integers(1), join.label, table.place)
    boxes, scores = table.rows[:, 3:].astype(np.float32), table.rows[:, 2].copy()
    return Detections(frames, boxes, scores, labels), table.place


def _read_npz(path: Path, join: Join) -> tuple[Detections, Place]:
    def place(index: int) -> str:
        return f'{path}, detection {index}'

    try:
        with np.load(path) as file:
            saved = dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f'Cannot read {path}: {error}') from error
    with reading(str(path)):
        if saved['format'] > _NPZ_FORMAT:
            raise ValueError('it comes from a newer mmflowu; please upgrade')
        names = zip(saved['videos'].tolist(), saved['frame_ids'].tolist(), strict=True)
        tested = np.array([join.frame(*name) for name in names], np.int32)
        if untested := join.scored.sum() - join.scored[tested].sum():
            raise ValueError(f'{untested:,} annotated frames were not tested; choose with --frames')
        frames = tested[saved['frames']]
        labels = _translate(saved['labels'], lambda i: join.label(str(saved['classes'][i])), place)
        return Detections(frames, saved['boxes'], saved['scores'], labels), place


class _Collector:
    """Gathers entries, each with any number of detections in one frame."""

    def __init__(self) -> None:
        self.places: dict[int, str] = {}  # By frame.
        self.parts: list[tuple[np.ndarray, ...]] = []

    def add(self, place: str, frame: int, boxes: list, scores: list, labels: list[int]) -> None:
        if frame in self.places:
            raise ValueError('this frame has an earlier entry')
        if not len(boxes) == len(scores) == len(labels):
            raise ValueError('the numbers of boxes, scores and labels differ')
        self.places[frame] = place
        corners = np.array(boxes, np.float32).reshape(len(boxes), 4)
        self.parts.append((corners, np.array(scores, float), np.array(labels, np.int32)))

    def result(self) -> tuple[Detections, Place]:
        empty = (np.empty((0, 4), np.float32), np.empty(0), np.empty(0, np.int32))
        frames = np.repeat(np.fromiter(self.places, int), [len(part[1]) for part in self.parts])
        columns = map(np.concatenate, zip(empty, *self.parts, strict=True))
        return Detections(frames, *columns), lambda i: self.places[frames[i]]


def _read_lines(path: Path, join: Join) -> tuple[Detections, Place]:
    """A line for each frame: ``video``, ``frame`` from 0, ``boxes``, ``scores`` and ``labels``."""
    collector = _Collector()
    for place, entry in _entries(path):
        with reading(place):
            frame = join.nth_frame(entry['video'], entry['frame'])
            labels = [join.label(name) for name in entry['labels']]
            collector.add(place, frame, entry['boxes'], entry['scores'], labels)
    return collector.result()


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the place and the content of each line of JSON."""
    if not (text := read_text(path)).strip():
        raise InputError(f'{path} is empty')
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            yield f'{path}:{number}', parse_json(line, f'{path}:{number}')


def read_lines(path: Path) -> tuple[list[dict], Detections, np.ndarray]:
    """Read ``detections.jsonl`` with no annotations at hand.

    Returns:
        Its entries, their detections with one frame for each entry, and the number of each entry's
        run of consecutive frames in one shot.
    """
    collector, entries, runs = _Collector(), [], []
    labels: dict[str, int] = {}
    following = None
    for index, (place, entry) in enumerate(_entries(path)):
        with reading(place):
            numbers = [labels.setdefault(name, len(labels)) for name in entry['labels']]
            collector.add(place, index, entry['boxes'], entry['scores'], numbers)
            shot = entry['video'], entry.get('shot')
            runs.append((shot, int(entry['frame'])) != following)
            following = shot, int(entry['frame']) + 1
        entries.append(entry)
    return entries, _checked(*collector.result()), np.cumsum(runs)


def _read_json(path: Path, join: Join) -> tuple[Detections, Place]:
    entries = parse_json(read_text(path), path)
    if not isinstance(entries, list):
        raise InputError(f'{path}: results must be a JSON list')
    if entries and isinstance(entries[0], dict) and 'pred_instances' in entries[0]:
        return _from_test_output(entries, path, join)

    def place(index: int) -> str:
        return f'{path}, entry {index}'

    rows = np.empty((len(entries), 7))
    for index, entry in enumerate(entries):
        with reading(place(index)):
            ids = join.frame_with_id(entry['image_id']), join.label(entry['category_id'])
            rows[index] = (*ids, float(entry['score']), *corners(entry['bbox']))
    frames, labels = rows[:, :2].astype(int).T
    return Detections(frames, rows[:, 3:].astype(np.float32), rows[:, 2], labels), place


def _from_test_output(entries: list[dict], path: Path, join: Join) -> tuple[Detections, Place]:
    """What ``tools/test.py --out`` writes."""
    collector = _Collector()
    for index, entry in enumerate(entries):
        with reading(place := f'{path}, entry {index}'):
            found, frame = entry['pred_instances'], join.frame(entry['video'], entry['frame_id'])
            labels = [join.label(name) for name in found['label_names']]
            collector.add(place, frame, found['bboxes'], found['scores'], labels)
    return collector.result()
