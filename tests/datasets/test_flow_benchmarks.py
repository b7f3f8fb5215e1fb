import cv2
import numpy as np
import pytest
import torch

from mmflowu.datasets import KITTI, GeneratedPairs, Middlebury, Sintel
from mmflowu.errors import InputError
from mmflowu.fileio.kitti import read_kitti_flow
from mmflowu.ops import warp


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def files(dataset, root):
    infos = map(dataset.get_data_info, range(len(dataset)))
    keys = ('img_path', 'ref_path', 'flow_path')
    return [[info[key].removeprefix(f'{root}/') for key in keys] for info in infos]


def test_sintel(tmp_path):
    pair = [f'training/albedo/cave/frame_00{n}.png' for n in ('09', '10')]
    touch(tmp_path, *pair, flow := 'training/flow/cave/frame_0009.flo')
    assert files(Sintel(tmp_path, 'albedo'), tmp_path) == [[*pair, flow]]
    with pytest.raises(InputError, match='clean does not exist'):
        Sintel(tmp_path)
    (tmp_path / pair[1]).unlink()
    with pytest.raises(InputError, match=r'frame_0010\.png is missing'):
        Sintel(tmp_path, 'albedo')


def test_middlebury_skips_the_scenes_without_ground_truth(tmp_path):
    pair = ['other-data/a/frame10.png', 'other-data/a/frame11.png', 'other-gt-flow/a/flow10.flo']
    touch(tmp_path, *pair, 'other-data/b/frame10.png')
    assert files(Middlebury(tmp_path), tmp_path) == [pair]


@pytest.mark.parametrize('images', ['colored_0', 'image_2'])
def test_kitti(tmp_path, images):
    pair = [f'training/{images}/000010_1{n}.png' for n in (0, 1)] + [
        'training/flow_noc/000010_10.png'
    ]
    touch(tmp_path, *pair)
    assert files(KITTI(tmp_path, occluded=False), tmp_path) == [pair]


def test_kitti_flow(tmp_path):
    path = str(tmp_path / 'a.png')
    cv2.imwrite(path, np.array([[[1, 32768 - 32, 32768 + 128], [0, 5, 5]]], np.uint16))
    np.testing.assert_array_equal(read_kitti_flow(path), [[[2, -0.5], [np.nan, np.nan]]])
    cv2.imwrite(path, np.zeros((1, 2, 3), np.uint8))
    with pytest.raises(InputError, match='16 bits'):
        read_kitti_flow(path)


def test_generated_pairs_repeat_and_their_flow_explains_them():
    pairs = GeneratedPairs(12, size=(96, 64))
    assert torch.equal(pairs[3]['frames'], GeneratedPairs(5, size=(96, 64))[3]['frames'])
    assert not torch.equal(
        pairs[3]['frames'], GeneratedPairs(5, size=(96, 64), seed=1)[3]['frames']
    )
    frames, flow = (torch.stack([pairs[i][key] for i in range(12)]) for key in ('frames', 'flow'))

    def residual(scale):
        warped, inside = warp(frames[:, 1], scale * flow)
        return (warped - frames[:, 0]).abs().mean(1)[inside].mean()

    assert residual(1) < min(0.6 * residual(0), residual(0.9), residual(1.1))
