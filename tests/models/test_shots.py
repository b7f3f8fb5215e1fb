from itertools import pairwise

import numpy as np
import pytest

from mmflowu.ablation.real_videos import SPLITS, degrade
from mmflowu.demo.scenes import Scene, photograph
from mmflowu.fileio.frames import read_frames
from mmflowu.models.shots import ShotCounter


@pytest.mark.parametrize('seed', range(10))
def test_generated_shots(seed):
    rng = np.random.default_rng(seed)
    scenes = [Scene(rng) for _ in range(3)]
    frames = [photograph(rng, scene.render(time).image) for scene in scenes for time in range(5)]
    assert list(map(ShotCounter(), frames)) == [0] * 5 + [1] * 5 + [2] * 5


def test_exposure_and_blank_frames():
    rng = np.random.default_rng(0)
    frame = photograph(rng, Scene(rng).render(0).image)
    black = np.zeros_like(frame)
    assert list(map(ShotCounter(), [frame, frame // 2, black, black, frame])) == [0, 0, 1, 1, 2]


def test_the_cuts_of_a_real_film(real_data):
    shots = list(map(ShotCounter(), read_frames(real_data / 'videos/bikes.mp4')))
    assert [n for n, (a, b) in enumerate(pairwise(shots), 1) if a != b] == [30, 76, 137, 187, 242]


@pytest.mark.parametrize('video', SPLITS['test'], ids=lambda video: video.name)
def test_blur_noise_and_speed_are_no_cuts(real_data, video):
    assert not any(map(ShotCounter(), degrade(video.frames(real_data)[:30], video.name, 0)))
