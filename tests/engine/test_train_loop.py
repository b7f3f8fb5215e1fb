import numpy as np
import pytest

from mmflowu.engine.draws import Draws
from mmflowu.engine.train_loop import split_batch
from mmflowu.errors import InputError


class Noisy(list):
    def __getitem__(self, index):
        return super().__getitem__(index), np.random.random()


@pytest.mark.parametrize(
    ('total', 'processes', 'limit', 'split'),
    [(128, 2, 64, (64, 1)), (128, 1, 64, (64, 2)), (128, 8, 64, (16, 1)), (128, 1, 48, (32, 4))],
)
def test_the_global_batch_is_kept(total, processes, limit, split):
    assert split_batch(total, processes, limit) == split


@pytest.mark.parametrize('processes', [3, 8])
def test_a_batch_that_cannot_be_kept_stops_the_run(processes):
    with pytest.raises(InputError, match=f'{processes} processes cannot share a batch of 4'):
        split_batch(4, processes, 1)


def test_each_pass_is_a_new_shuffle_with_new_augmentation():
    items, noise = zip(*(Draws(Noisy(range(20)), 0)[i] for i in range(40)), strict=True)
    assert sorted(items[:20]) == sorted(items[20:]) == list(range(20))
    assert items[:20] != items[20:]
    assert len(set(noise)) == 40


def test_a_draw_depends_only_on_its_seed_and_position():
    used, far = Draws(Noisy(range(20)), 0), 10**12
    used[3]
    assert used[far] == Draws(Noisy(range(20)), 0)[far] != Draws(Noisy(range(20)), 1)[far]
