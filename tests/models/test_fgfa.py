import pytest
import torch

from mmflowu.errors import InputError
from mmflowu.models import FlowEstimator
from mmflowu.structures import FlowField


def clip(length, height, width):
    return torch.randint(256, (length, 3, height, width), dtype=torch.uint8)


class KnownMotion(FlowEstimator):
    """Reports (16, -8) pixels with variances of (3, 4) squared, on a grid of stride 2."""

    has_covariance = True

    def forward(self, key, ref):
        self.seen = key, ref
        ones = torch.ones(len(key), 1, key.shape[-2] // 2, key.shape[-1] // 2)
        cov = torch.tensor([[1.5**2, 0], [0, 2.0**2]]).view(1, 2, 2, 1, 1) * ones[:, None]
        return FlowField(torch.tensor([8.0, -4]).view(1, 2, 1, 1) * ones, cov, (2, 2))


def test_flow_reaches_the_aggregator_in_the_right_direction_and_units(build):
    model, frames = build(), clip(2, 64, 70)  # Padded to 80 pixels: 10 cells, of which 8.75 count.
    model.motion, seen = KnownMotion(), []

    def record(_, args):
        seen.extend([*args, torch.cat(list(args[1]), dim=1)])
        return args[0], seen[-1], *args[2:]

    model.aggregator.register_forward_pre_hook(record)
    first, second = model.encode(frames).split(1)
    model.aggregate(first, [second], model.estimate(first, [second]))

    key, _, std, inside, *_, refs = seen
    assert torch.equal(torch.cat(model.motion.seen), frames)
    assert torch.equal(key, first.levels[0])
    torch.testing.assert_close(refs[0, 0, :, 1:, :-2], second.levels[0][0, :, :-1, 2:])
    torch.testing.assert_close(std, torch.full_like(std, 5))
    assert inside[0, 0].tolist() == [[y >= 1 and x < 7 for x in range(10)] for y in range(8)]


def test_with_no_window_it_is_the_bare_detector(build, sample):
    model, frame = build('single_frame'), clip(1, 50, 70)[0]
    with torch.no_grad():
        ours, bare = (
            net.test_step({'inputs': [frame], 'data_samples': [sample(frame)]})[0].pred_instances
            for net in (model, model.detector)
        )
    assert len(bare) > 0
    assert torch.equal(ours.bboxes, bare.bboxes)
    assert torch.equal(ours.scores, bare.scores)
    assert 'extract_feat' not in vars(model.detector)


@torch.no_grad()
def test_a_clips_features_do_not_depend_on_its_batch(build):
    model = build()
    clips = [clip(3, 40, 90), clip(2, 70, 33), clip(3, 40, 90), clip(1, 64, 64)]
    _, (batched,), _ = model._aggregate_clips(clips)
    for frames, features in zip(clips, batched, strict=True):
        (alone,) = model._aggregate_clips([frames])[1][0]
        height, width = alone.shape[-2:]
        torch.testing.assert_close(features[:, :height, :width], alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize('freeze', [False, True])
def test_the_loss_trains_the_whole_network(build, sample, freeze):
    model, clips = build(freeze_motion=freeze).train(), [clip(3, 64, 64), clip(3, 48, 80)]
    loss, log = model.parse_losses(model.loss(clips, [sample(frames) for frames in clips]))
    loss.backward()
    idle = {name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()}
    assert idle == ({f'motion.{name}' for name, _ in model.motion.named_parameters() if freeze})
    assert 0 < log['gate'] < 0.5
    assert log['flow_std'] > 0
    assert 0 < log['key_weight'] < 1


def test_it_wraps_a_one_stage_detector_with_a_pyramid(build, sample):
    detector = dict(
        _delete_=True,
        type='FCOS',
        data_preprocessor=dict(type='DetDataPreprocessor', mean=[128] * 3, std=[64] * 3),
        backbone=dict(type='ResNet', depth=18, base_channels=8, stem_channels=8),
        neck=dict(type='FPN', in_channels=[8, 16, 32, 64], out_channels=32, num_outs=5),
        bbox_head=dict(type='FCOSHead', num_classes=4, in_channels=32, feat_channels=32),
    )
    model, frames = build(detector=detector).train(), clip(3, 100, 150)
    loss, _ = model.parse_losses(model.loss([frames], [sample(frames)]))
    loss.backward()
    assert model.motion.predict_flow.conv.weight.grad.abs().sum() > 0


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'motion.variance': False}, 'gate needs a motion'),
        ({'motion': None}, 'gate needs a motion'),
        ({'aggregator': None}, 'no aggregator'),
        ({'border': 'wrap'}, 'choose from ignore, repeat'),
        ({'window': (10**6, 0)}, 'up to 500'),
        ({'window': 9}, 'two frame counts'),
        ({'window': (-1, 2)}, 'two frame counts'),
        ({'aggregator.temperature': 0}, 'temperature'),
    ],
)
def test_settings_that_contradict_are_refused(build, options, message):
    with pytest.raises(InputError, match=message):
        build(**options)


def test_lone_frames_are_not_silently_left_unaggregated(build, sample):
    frame = clip(1, 32, 32)[0]
    with pytest.raises(InputError, match='StreamTestLoop'):
        build().predict([frame], [sample(frame)])
