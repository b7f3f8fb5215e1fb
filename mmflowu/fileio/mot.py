"""MOTChallenge annotations: ``<sequence>/gt/gt.txt``, beside the frames in ``img1``."""

import configparser
from collections import defaultdict
from pathlib import Path

from mmflowu.annotations import ANY_CLASS, NO_TRACK, FrameAnnotation, GroundTruth, Instance
from mmflowu.errors import InputError
from mmflowu.fileio.files import numbered_files, read_text, walk_files
from mmflowu.fileio.image import read_image
from mmflowu.fileio.table import Table

_MAX_FRAMES = 1_000_000


def find_sequences(path: Path) -> list[Path]:
    """Return the sequence that a path names, or those in the folder that it names."""
    if (path / 'gt/gt.txt').is_file():
        return [path]
    return sorted(file.parents[1] for file in path.glob('*/gt/gt.txt'))


def read_mot(files: list[Path]) -> GroundTruth:
    """Read ``gt.txt`` files. The one class is 'person', and rows flagged 0 are ignore regions."""
    frames, images = [], []
    for file in files:
        for frame, image in _read_sequence(file):
            frames.append(frame)
            images.append(image)
    return GroundTruth(('person',), frames, images, range(1, len(frames) + 1), [1])


def _read_sequence(file: Path) -> list[tuple[FrameAnnotation, str]]:
    folder = (
        file.absolute().parents[1] if file.parent.name == 'gt' else file.absolute().with_suffix('')
    )
    table = Table(file, 'frame id x y width height', ',', exact=False)
    frame_ids, tracks = table.integers(0), table.integers(1)
    table.refuse((table.rows[:, 4:6] < 0).any(1), 'the box is inverted')

    pictures: dict[int, str] = {}
    if (folder / 'img1').is_dir():
        pictures = numbered_files(*next(walk_files(folder / 'img1')), ('jpg', 'jpeg', 'png'))
    length, width, height = _sequence_info(folder / 'seqinfo.ini')
    if pictures and not width:
        height, width = read_image(folder / 'img1' / next(iter(pictures.values()))).shape[:2]
    length = length or int(frame_ids.max(initial=0))
    if length > _MAX_FRAMES:
        raise InputError(f'{file} has {length} frames, and the limit is {_MAX_FRAMES}')
    known = pictures or dict.fromkeys(range(int(frame_ids.min(initial=1)), length + 1), '')

    boxes: dict[tuple[int, bool], list[Instance]] = defaultdict(list)
    seen = set()
    columns = zip(frame_ids.tolist(), tracks.tolist(), table.rows[:, 2:7].tolist(), strict=True)
    for row, (frame_id, track, (x, y, w, h, *flag)) in enumerate(columns):
        if frame_id not in known:
            raise InputError(f'{table.place(row)}: the sequence has no frame {frame_id}')
        if track != NO_TRACK and (frame_id, track) in seen:
            raise InputError(f'{table.place(row)}: frame {frame_id} has the id {track} twice')
        seen.add((frame_id, track))
        ignored = flag == [0]
        boxes[frame_id, ignored].append(
            Instance((x, y, x + w, y + h), ANY_CLASS if ignored else 0, track)
        )

    def instances(frame_id: int, ignored: bool) -> tuple[Instance, ...]:
        return tuple(sorted(boxes[frame_id, ignored]))  # So that the rows' order decides no tie.

    return [
        (
            FrameAnnotation(folder.name, i, width, height, instances(i, False), instances(i, True)),
            picture and str(folder / 'img1' / picture),
        )
        for i, picture in known.items()
    ]


def _sequence_info(path: Path) -> tuple[int, ...]:
    """Return the length, width and height, each 0 if unknown."""
    info = configparser.ConfigParser()
    try:
        info.read_string(read_text(path) if path.exists() else '')
        keys = ('seqLength', 'imWidth', 'imHeight')
        return tuple(info.getint('Sequence', key, fallback=0) for key in keys)
    except (configparser.Error, ValueError) as error:
        raise InputError(f'Cannot read {path}: {error}') from error
