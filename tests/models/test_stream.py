import pytest
import torch
import torch.nn.functional as F

from mmflowu.errors import InputError
from mmflowu.models import FlowEstimator, VideoStream
from mmflowu.structures import FlowField


def video(length, size=(40, 56)):
    return torch.randint(256, (length, 3, *size), dtype=torch.uint8)


def record_head_inputs(model):
    features = []
    model.detector.rpn_head.register_forward_pre_hook(lambda _, args: features.extend(args[0][0]))
    return features


@pytest.mark.parametrize('window', [(2, 2), (3, 0), (0, 2), (0, 0), (9, 9)])
@pytest.mark.parametrize('batch_size', [1, 4, 100])
@torch.no_grad()
def test_the_stream_equals_a_naive_window(build, sample, window, batch_size):
    model = build(window=window)
    videos = {'a': video(7), 'b': video(6), 'one frame': video(1), 'other size': video(3, (50, 33))}
    features = record_head_inputs(model)

    expected = []
    for frames in videos.values():
        for key in range(len(frames)):
            refs = [
                t for t in range(len(frames)) if t != key and -window[0] <= t - key <= window[1]
            ]
            expected += model.predict([frames[[key, *refs]]], [sample(frames)])
    naive_features = features.copy()
    features.clear()

    ids = [(name, index) for name, frames in videos.items() for index in range(len(frames))]
    stream, results, encoded = VideoStream(model), [], []
    model.detector.backbone.register_forward_pre_hook(lambda _, args: encoded.extend(args[0]))
    for start in range(0, len(ids), batch_size):
        batch = ids[start : start + batch_size]
        samples = [sample(videos[name], video=name, frame_id=index) for name, index in batch]
        results += stream.push([videos[name][index] for name, index in batch], samples)
    results += stream.flush()

    assert [(result.video, result.frame_id) for result in results] == ids
    assert len(encoded) == len(ids)
    torch.testing.assert_close(features, naive_features, atol=1e-4, rtol=1e-4)
    for result, naive in zip(results, expected, strict=True):
        torch.testing.assert_close(result.pred_instances.scores[0], naive.pred_instances.scores[0])


def test_results_come_as_soon_as_possible_and_memory_stays_flat(build, sample):
    stream, counts = VideoStream(build(window=(3, 2))), []
    for frame in video(12):
        counts.append(len(stream.push([frame], [sample(frame)])))
        assert len(stream._window) <= 3 + 2
    assert counts == [0, 0] + [1] * 10
    assert len(stream.flush()) == 2
    assert stream.flush() == []


def test_frames_that_change_size_are_refused(build, sample):
    frames = [video(1)[0], video(1, (40, 57))[0]]
    with pytest.raises(InputError, match=r'1\.jpg is \(40, 57\)'):
        VideoStream(build()).push(
            frames, [sample(f, img_path=f'{i}.jpg') for i, f in enumerate(frames)]
        )


def run(model, frames, sample, batch_size=1, **meta):
    stream, results = VideoStream(model, explain=True), []
    for start in range(0, len(frames), batch_size):
        indices = range(start, min(start + batch_size, len(frames)))
        about = [{key: values[i] for key, values in meta.items()} for i in indices]
        results += stream.push(frames[indices], [sample(frames, **a) for a in about])
    return results + stream.flush()


class Clock(FlowEstimator):
    """A frame's first pixel is its time t, at which everything has moved right by t squared."""

    has_covariance = True
    pairs = 0

    def forward(self, key, ref):
        self.pairs += len(key)
        shift = ref[:, 0, 0, 0].float() ** 2 - key[:, 0, 0, 0].float() ** 2
        ones = torch.ones(len(key), 1, 5, 7)
        flow = torch.cat([shift.view(-1, 1, 1, 1) * ones, 0 * ones], dim=1)
        return FlowField(flow / 8, torch.eye(2).view(2, 2, 1, 1) * ones[:, None] / 128, (8, 8))


@pytest.mark.parametrize('window', [(1, 1), (3, 2), (4, 0), (0, 3), (9, 9)])
@pytest.mark.parametrize('batch_size', [1, 3])
def test_the_fast_mode_chains_flow_and_covariance_at_a_fixed_cost(
    build, sample, window, batch_size
):
    model, frames, embedded = build(window=window, fast=True), video(7), []
    frames[:, 0, 0, 0] = torch.arange(7)
    model.motion = Clock()
    model.aggregator.embed_convs.register_forward_pre_hook(lambda _, x: embedded.extend(x[0]))
    for time, result in enumerate(run(model, frames, sample, batch_size)):
        offsets, field = result.explanation.offsets, result.explanation.field
        assert offsets == [o for o in range(-window[0], window[1] + 1) if o and 0 <= time + o < 7]
        if offsets:
            shifts = [(time + offset) ** 2 - time**2 for offset in offsets]
            assert (8 * field.flow[:, 0, 2, 3]).tolist() == pytest.approx(shifts)
            assert field.std()[:, 2, 3].tolist() == pytest.approx(list(map(abs, offsets)))
    assert model.motion.pairs <= 2 * 6
    assert len(embedded) == 7


@pytest.mark.parametrize('fast', [False, True])
@pytest.mark.parametrize('window', [(2, 2), (3, 0), (0, 2)])
def test_a_frames_own_uncertainty_does_not_depend_on_the_batch(build, sample, fast, window):
    aggregator = dict(_delete_=True, type='mmflowu.RelativeAggregator', num_convs=0, own_power=3)
    model, frames = build(window=window, fast=fast, aggregator=aggregator), video(6)
    one, many = (
        [result.explanation.weights for result in run(model, frames, sample, size)]
        for size in (1, 6)
    )
    torch.testing.assert_close(one, many, atol=1e-4, rtol=0)


def test_a_blurred_key_frame_gives_its_weight_away(build, sample):
    aggregator = dict(_delete_=True, type='mmflowu.RelativeAggregator', num_convs=0, own_power=1)
    model = build(motion='kalman-fast', window=(2, 2), aggregator=aggregator)
    frames = F.interpolate(video(1, (24, 32)).float(), scale_factor=4, mode='bilinear')
    frames = frames.repeat(5, 1, 1, 1)
    frames[2] = F.avg_pool2d(frames[2], 15, 1, 7, count_include_pad=False)
    key, *others = run(model, frames, sample)[2].explanation.weights.mean((1, 2))
    assert key < min(others)


def test_shots_end_windows_and_context_frames_get_no_result(build, sample):
    about = dict(shot=[0, 0, 0, 1, 1], context_only=[False, True, False, False, False])
    results = run(build(window=(2, 2)), video(5), sample, **about)
    assert [result.explanation.offsets for result in results] == [[1, 2], [-2, -1], [1], [-1]]


def test_end_frames_can_fill_the_window(build, sample):
    results = run(build(window=(2, 2), ends='repeat'), video(2), sample)
    assert [result.explanation.offsets for result in results] == [[0, 0, 1, 1], [-1, -1, 0, 0]]
