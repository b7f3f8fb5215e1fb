import shutil

import numpy as np
import pytest
import torch

from mmflowu.datasets import FlyingChairs, RandomCropPair, RandomFlipPair, ResizePair
from mmflowu.errors import InputError
from mmflowu.ops import warp

PIPELINE = [dict(type='mmflowu.LoadFlowPair'), dict(type='mmflowu.PackFlowPair')]


@pytest.fixture
def root(generated, tmp_path):
    return shutil.copytree(generated / 'FlyingChairs_release', tmp_path / 'chairs')


def numbers(root, split):
    dataset = FlyingChairs(root, split)
    return [int(dataset.get_data_info(i)['img_path'][-14:-9]) for i in range(len(dataset))]


def residual(frames, flow):
    """How far the warped second frame is from the first."""
    warped, inside = warp(frames[1:], flow[None])
    return (warped - frames[:1]).abs().mean(1)[inside].mean()


def test_the_split_file_divides_the_pairs(root):
    (root / 'FlyingChairs_train_val.txt').write_bytes(
        b'1\r\n2\r\n1\r\n1\r\n1\r\n1\r\n1\r\n2\r\n1\r\n'
    )
    assert (numbers(root, 'train'), numbers(root, 'val')) == ([1, 3, 4, 5, 6, 7], [2, 8])


def test_without_it_640_of_the_full_set_are_held_out(tmp_path):
    (tmp_path / 'data').mkdir()
    for number in range(1, 22_873):
        for end in ('img1.ppm', 'img2.ppm', 'flow.flo'):
            (tmp_path / f'data/{number:05d}_{end}').touch()
    train, val = numbers(tmp_path, 'train'), numbers(tmp_path, 'val')
    assert (len(train), len(val), len({*train, *val})) == (22_232, 640, 22_872)


@pytest.mark.parametrize(
    'transform',
    [RandomFlipPair(1, 0), RandomFlipPair(0, 1), RandomCropPair((30, 20)), ResizePair((96, 16))],
)
def test_the_flow_still_explains_the_transformed_frames(transform):
    y, x = torch.meshgrid(torch.arange(32.0), torch.arange(48.0), indexing='ij')
    key, ref = (torch.stack([3 * (x + dx), 5 * (y + dy), x + dx]) for dx, dy in ((4, 0), (0, 2)))
    flow = torch.tensor([4.0, -2]).view(2, 1, 1).expand(2, 32, 48)
    results = transform({'frames': torch.stack([key, ref]).byte(), 'flow': flow})
    assert residual(results['frames'], results['flow']) < 0.5
    assert residual(results['frames'], 0 * results['flow']) > 5


@pytest.mark.parametrize(
    ('damage', 'message'),
    [
        (lambda r: shutil.rmtree(r / 'data'), 'data does not exist'),
        (lambda r: (r / 'data/00003_img2.ppm').unlink(), r'00003_img2\.ppm is missing'),
        (
            lambda r: (r / 'FlyingChairs_train_val.txt').write_text('1\n0\n'),
            r'txt:2: expected 1 or 2',
        ),
        (
            lambda r: (r / 'FlyingChairs_train_val.txt').write_text('1\n2\n'),
            'none for the pair 00003',
        ),
        (lambda r: (r / 'data/00001_img1.ppm').write_bytes(b'P6 1 1 255\n...'), 'differ in size'),
    ],
)
def test_bad_data_is_named(root, damage, message):
    damage(root)
    with pytest.raises(InputError, match=message):
        FlyingChairs(root, pipeline=PIPELINE)[0]


def test_a_crop_must_fit():
    with pytest.raises(InputError, match=r'a\.ppm is 6 x 4, smaller'):
        RandomCropPair((5, 5))({'flow': torch.zeros(2, 4, 6), 'img_path': 'a.ppm'})


@pytest.mark.parametrize('split', ['train', 'val'])
def test_real_flow_has_our_direction(real_data, split):
    np.random.seed(0)
    packed = FlyingChairs(real_data / 'flyingchairs', split, pipeline=PIPELINE)[0]
    frames, flow = packed['inputs'], packed['data_samples'].gt_flow
    assert frames.shape == (2, 3, 384, 512)
    assert residual(frames, flow) < 0.6 * min(residual(frames, 0 * flow), residual(frames, -flow))
