import pytest
import torch

from mmflowu.errors import InputError
from mmflowu.models import VideoStream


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
