"""The flow benchmarks' training sets, whose ground truth is public, as they are downloaded."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from mmflowu.errors import InputError
from mmflowu.fileio.files import require_folder
from mmflowu.registry import DATASETS

Pair = tuple[Path, Path, Path]


class _Benchmark(BaseDataset):
    def __init__(self, data_root: str, **kwargs: Any) -> None:
        super().__init__(data_root=str(data_root), **kwargs)

    def pairs(self, root: Path) -> Iterator[Pair]:
        """Yield the first image, the second image and the flow of each pair."""
        raise NotImplementedError

    def load_data_list(self) -> list[dict]:
        pairs = list(self.pairs(Path(self.data_root)))
        if not pairs:
            raise InputError(f'{self.data_root} holds no {type(self).__name__} pair')
        if missing := [path for pair in pairs for path in pair if not path.is_file()]:
            raise InputError(f'{missing[0]} is missing, of {len(set(missing))} in all')
        print_log(f'{type(self).__name__}: {len(pairs):,} pairs from {self.data_root}', 'current')
        keys = ('img_path', 'ref_path', 'flow_path')
        return [dict(zip(keys, map(str, pair), strict=True)) for pair in pairs]


@DATASETS.register_module()
class Sintel(_Benchmark):
    """MPI Sintel. ``passes`` is 'clean', 'final', 'albedo', or a list of them."""

    def __init__(
        self, data_root: str, passes: str | Sequence[str] = 'clean', **kwargs: Any
    ) -> None:
        self.passes = [passes] if isinstance(passes, str) else passes
        super().__init__(data_root, **kwargs)

    def pairs(self, root: Path) -> Iterator[Pair]:
        flows = require_folder(root / 'training/flow', "Sintel's flow")
        for name in self.passes:
            images = require_folder(root / 'training' / name, f"Sintel's {name} pass")
            for scene in sorted(path for path in flows.iterdir() if path.is_dir()):
                if not (images / scene.name).is_dir():
                    print_log(f'{images} lacks {scene.name}; left out', 'current', logging.WARNING)
                    continue
                for flow in sorted(scene.glob('frame_[0-9][0-9][0-9][0-9].flo')):
                    number = int(flow.stem[-4:])
                    first, second = (
                        images / scene.name / f'frame_{number + i:04d}.png' for i in (0, 1)
                    )
                    yield first, second, flow


@DATASETS.register_module()
class Middlebury(_Benchmark):
    """The eight Middlebury pairs with ground truth: ``other-data`` and ``other-gt-flow``."""

    def pairs(self, root: Path) -> Iterator[Pair]:
        flows = require_folder(root / 'other-gt-flow', "Middlebury's flow")
        for flow in sorted(flows.glob('*/flow10.flo')):
            images = root / 'other-data' / flow.parent.name
            yield images / 'frame10.png', images / 'frame11.png', flow


@DATASETS.register_module()
class KITTI(_Benchmark):
    """KITTI 2012 or 2015. ``occluded=False`` scores only the points that both frames show."""

    def __init__(self, data_root: str, occluded: bool = True, **kwargs: Any) -> None:
        self.flow_folder = 'flow_occ' if occluded else 'flow_noc'
        super().__init__(data_root, **kwargs)

    def pairs(self, root: Path) -> Iterator[Pair]:
        flows = require_folder(root / 'training' / self.flow_folder, "KITTI's flow")
        images = root / 'training/image_2'  # KITTI 2015
        if not images.is_dir():
            images = require_folder(root / 'training/colored_0', "KITTI's left colour images")
        for flow in sorted(flows.glob('[0-9]*_10.png')):
            yield images / flow.name, images / flow.name.replace('_10.', '_11.'), flow
