"""Writes generated scenes in the layouts of ILSVRC and FlyingChairs.

Each scene has a seed of its own, made of its part's name and its number, so no two parts share one.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import cv2
import numpy as np
import torch

from mmflowu.demo.scenes import HEIGHT, WIDTH, Scene, photograph
from mmflowu.demo.sprites import CLASSES
from mmflowu.fileio.flo import write_flo
from mmflowu.ops import resize_flow

# The flow network sees videos at half size, and learns from pairs of that size.
_PAIR_SIZE = (WIDTH // 2, HEIGHT // 2)
_PAIR_GAPS = (1, 2, 3, 4)
_PAIR_SPEEDS = ((0.0, 0.2),)


@dataclass(frozen=True)
class DataSize:
    """How much to generate. Videos are (count, length)."""

    pairs: int = 6000
    stills: int = 3000
    train_videos: tuple[int, int] = (400, 10)
    test_videos: tuple[int, int] = (100, 20)


def generate_data(folder: Path, size: DataSize) -> None:
    """Write ``ILSVRC`` and ``FlyingChairs_release``. The folder appears once it is complete."""
    partial = folder.with_name(f'.{folder.name}.partial')
    shutil.rmtree(partial, ignore_errors=True)
    write_pairs(partial / 'FlyingChairs_release', size.pairs)
    write_stills(partial / 'ILSVRC', size.stills)
    write_videos(partial / 'ILSVRC', 'train', *size.train_videos)
    write_videos(partial / 'ILSVRC', 'val', *size.test_videos)
    partial.rename(folder)


def write_stills(root: Path, count: int) -> None:
    """Write ImageNet DET's training split."""
    for index in range(count):
        rng = _generator('stills', index)
        _write_frame(root, f'DET/train/batch/{index:08d}', Scene(rng), 0, rng, tracked=False)


def write_videos(root: Path, split: str, count: int, length: int) -> None:
    """Write one split of ImageNet VID."""
    folder = 'VID/train/batch' if split == 'train' else f'VID/{split}'
    for index in range(count):
        rng = _generator(split, index)
        scene = Scene(rng)
        for time in range(length):
            _write_frame(root, f'{folder}/{index:08d}/{time:06d}', scene, time, rng, tracked=True)


def write_pairs(root: Path, count: int) -> None:
    """Write FlyingChairs."""
    (root / 'data').mkdir(parents=True, exist_ok=True)
    for index in range(count):
        rng = _generator('pairs', index)
        scene, gap = Scene(rng, _PAIR_SPEEDS), rng.choice(_PAIR_GAPS)
        views = scene.render(0), scene.render(gap)
        stem = root / 'data' / f'{index + 1:05d}'
        for number, view in enumerate(views, 1):
            image = cv2.resize(
                photograph(rng, view.image), _PAIR_SIZE, interpolation=cv2.INTER_AREA
            )
            _write_image(Path(f'{stem}_img{number}.ppm'), image)
        flow = torch.from_numpy(scene.flow(views[0].owner, 0, gap)).permute(2, 0, 1)
        flow = resize_flow(flow[None], _PAIR_SIZE[::-1])[0]
        with Path(f'{stem}_flow.flo').open('wb') as file:
            write_flo(file, flow.permute(1, 2, 0).numpy())


def scene_of(split: str, index: int) -> Scene:
    """Return the scene of a video that :func:`write_videos` wrote."""
    return Scene(_generator(split, index))


def _generator(part: str, index: int) -> np.random.Generator:
    return np.random.default_rng([index, *part.encode()])


def _write_frame(
    root: Path, name: str, scene: Scene, time: int, rng: np.random.Generator, tracked: bool
) -> None:
    view = scene.render(time)
    _write_image(root / 'Data' / f'{name}.JPEG', photograph(rng, view.image))

    annotation = Element('annotation')
    _add(annotation, 'size', width=WIDTH, height=HEIGHT)
    for track, label, (x1, y1, x2, y2) in view.objects:
        ids = {'trackid': track} if tracked else {}
        element = _add(annotation, 'object', **ids, name=CLASSES[label])
        _add(element, 'bndbox', xmax=x2, xmin=x1, ymax=y2, ymin=y1)
    path = root / 'Annotations' / f'{name}.xml'
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(annotation).write(path)


def _add(parent: Element, tag: str, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = str(value)
    return element


def _write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
