"""FlyingChairs (Dosovitskiy et al., 2015)."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset

from mmflowu.errors import InputError
from mmflowu.fileio.files import read_rows, require_folder
from mmflowu.registry import DATASETS

_SPLIT_FILE = 'FlyingChairs_train_val.txt'
_SPLIT_CODES = {'train': '1', 'val': '2'}
_VAL_SHARE = 640 / 22_872
_FILES = {'img_path': 'img1.ppm', 'ref_path': 'img2.ppm', 'flow_path': 'flow.flo'}


@DATASETS.register_module()
class FlyingChairs(BaseDataset):
    """The pairs in ``<data_root>/data``.

    Args:
        data_root: The unpacked ``FlyingChairs_release`` folder.
        split: 'train' or 'val'. ``FlyingChairs_train_val.txt`` in ``data_root`` divides the pairs.
            Without it, a fixed random choice holds out 640 in 22,872, and at least one.
        **kwargs: Those of MMEngine's ``BaseDataset``.
    """

    def __init__(self, data_root: str, split: str = 'train', **kwargs: Any) -> None:
        if split not in _SPLIT_CODES:
            raise InputError(f"FlyingChairs has the splits 'train' and 'val', not {split!r}")
        self.split = split
        super().__init__(data_root=str(data_root), **kwargs)

    def load_data_list(self) -> list[dict]:
        folder = require_folder(Path(self.data_root, 'data'), 'the FlyingChairs pairs')
        names = {path.name for path in folder.iterdir()}
        prefixes = {name.partition('_')[0] for name in names}
        numbers = sorted((prefix for prefix in prefixes if prefix.isdecimal()), key=int)
        if missing := {f'{n}_{end}' for n in numbers for end in _FILES.values()} - names:
            raise InputError(f'{folder / min(missing)} is missing, of {len(missing)} in all')

        pairs = [
            {key: f'{folder}/{number}_{end}' for key, end in _FILES.items()}
            for number, code in zip(numbers, self._codes(numbers), strict=True)
            if code == _SPLIT_CODES[self.split]
        ]
        if not pairs:
            raise InputError(f'{folder} holds no FlyingChairs pair of the split {self.split!r}')
        return pairs

    def _codes(self, numbers: list[str]) -> list[str]:
        path = Path(self.data_root, _SPLIT_FILE)
        if not path.exists():
            # Unlike NumPy's newer generators, this one gives the same numbers in every release.
            places = np.random.RandomState(0).permutation(len(numbers))
            held_out = max(1, round(len(numbers) * _VAL_SHARE))
            return [_SPLIT_CODES['val' if place < held_out else 'train'] for place in places]

        rows = read_rows(path)
        for place, words in rows:
            if ' '.join(words) not in _SPLIT_CODES.values():
                raise InputError(f'{place}: expected 1 or 2, not {" ".join(words)!r}')
        if unlisted := [number for number in numbers if not 1 <= int(number) <= len(rows)]:
            raise InputError(f'{path} has {len(rows)} lines, and none for the pair {unlisted[0]}')
        return [rows[int(number) - 1][1][0] for number in numbers]
