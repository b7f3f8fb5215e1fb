"""The training samples of a run, as a function of its seed and their position."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from torch.utils.data import Dataset


def reseed(*keys: int) -> None:
    """Seed the generators of Python, NumPy and torch on the CPU."""
    seed = int(np.random.SeedSequence(keys).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


class Draws(Dataset):
    """Endless shuffled passes over a data set.

    Item i, its augmentation included, depends on nothing but i and the seed. So a run can resume
    anywhere at once, and sees the same data with any number of workers and GPUs.
    """

    def __init__(self, dataset: BaseDataset, seed: int) -> None:
        self.dataset = dataset
        self.seed = seed
        self._epoch = -1
        self._order = np.empty(0, int)

    @property
    def metainfo(self) -> dict:
        return self.dataset.metainfo

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, position: int) -> Any:
        epoch, place = divmod(position, len(self))
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng([self.seed, epoch]).permutation(len(self))
        reseed(self.seed, position)
        return self.dataset[int(self._order[place])]


class Positions:
    """The sampler for :class:`Draws`. Its ``span`` is set once the first iteration is known."""

    def __init__(self) -> None:
        self.span = range(0)

    def __iter__(self) -> Iterator[int]:
        return iter(self.span)

    def __len__(self) -> int:
        return len(self.span)
