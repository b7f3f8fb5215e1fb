import numpy as np
import pytest
import torch

from mmflowu.annotations import Annotations, FrameAnnotation, Instance
from mmflowu.demo.scenes import HEIGHT, SPEEDS, WIDTH, Scene
from mmflowu.evaluation.motion import MOTION_RANGES, motion_iou
from mmflowu.ops import warp


def tensor(image):
    return torch.from_numpy(image).permute(2, 0, 1)[None]


@pytest.mark.parametrize('seed', range(5))
def test_the_flow_explains_the_moving_layers(seed):
    scene = Scene(np.random.default_rng(seed), SPEEDS[-1:])
    first, second = scene.render(2), scene.render(5)
    warped, _ = warp(tensor(second.image), tensor(scene.flow(first.owner, 2, 5)))
    top_layer = torch.from_numpy(first.owner == len(scene.layers) - 1)
    assert (warped - tensor(first.image)).abs().mean(1)[0][top_layer].median() < 0.03


@pytest.mark.parametrize(
    ('speeds', 'name'), list(zip(SPEEDS, ('slow', 'medium', 'fast'), strict=True))
)
def test_each_speed_gives_its_motion_range(speeds, name):
    frames = []
    for seed in range(8):
        scene = Scene(np.random.default_rng(seed), (speeds,))
        for time in range(20):
            instances = [
                Instance(box, label, track) for track, label, box in scene.render(time).objects
            ]
            frames.append(FrameAnnotation(str(seed), time, WIDTH, HEIGHT, tuple(instances)))
    low, high = MOTION_RANGES[name]
    assert low < np.median(motion_iou(Annotations.from_frames(frames, 'abcd'))) < high


def test_no_two_generated_images_are_the_same(generated):
    images = [path.read_bytes() for path in generated.rglob('*.JPEG')]
    assert len(set(images)) == len(images) == 6 + 2 * 6 + 3 * 5
