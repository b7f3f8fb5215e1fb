import subprocess
import sys

import av
import cv2
import numpy as np
import pytest

from mmflowu.apis import FlowInferencer, evaluate, load_config
from mmflowu.cli import main
from mmflowu.datasets.textures import texture
from mmflowu.errors import InputError
from mmflowu.fileio.flo import read_flo
from mmflowu.fileio.frames import read_frames
from mmflowu.presets import BASELINES, FLOW_PRESETS, FLOW_WEIGHTS


def frame(time):
    """The scene moves 3 pixels right and 2 up a frame."""
    return texture(1)[50 + 2 * time :, 50 - 3 * time :][:96, :128].copy()


def typical(flow):
    return np.median(flow, axis=(0, 1)).tolist()


def write_video(path, frames, rotation=0):
    with av.open(str(path), 'w') as container:
        stream = container.add_stream('mpeg4', rate=25, options={'b': '20M'})
        stream.height, stream.width = frames[0].shape[:2]
        stream.set_display_rotation(rotation)
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, 'bgr24')))
        container.mux(stream.encode())
    return path


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / 'my främes').mkdir()
    for time, name in enumerate(['f2.png', 'f9.PNG', 'f10.png']):
        cv2.imwrite(str(folder / name), frame(time))
    (folder / 'notes.txt').touch()
    return folder


def flow(*arguments):
    main(['flow', *map(str, arguments)])


@pytest.mark.parametrize('name', FLOW_PRESETS | BASELINES)
def test_every_named_model_finds_the_motion(name):
    result = FlowInferencer(name)(frame(0), frame(1))
    assert result.flow.shape == (96, 128, 2)
    assert typical(result.flow) == pytest.approx([3, -2], abs=0.25)
    assert name in BASELINES or np.linalg.eigvalsh(result.cov).min() > 0


@pytest.mark.parametrize(
    'convert',
    [
        lambda image: image[..., 1],
        lambda image: image[..., 1:2],
        lambda image: image.astype(np.uint16) * 257,
        lambda image: np.dstack([image, 255 - image[..., 0]]),
        lambda image: image[:-1, :-3, ::-1],
    ],
    ids=['grey', 'one channel', '16-bit', 'alpha', 'odd view'],
)
def test_kinds_of_image(tmp_path, convert):
    inferencer, images = FlowInferencer(), [convert(frame(0)), convert(frame(1))]
    result = inferencer(*images)
    assert typical(result.flow) == pytest.approx([3, -2], abs=0.1)
    for index, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f'{index}.png'), image)
    np.testing.assert_allclose(inferencer(tmp_path / '0.png', tmp_path / '1.png').flow, result.flow)


@pytest.mark.parametrize('name', FLOW_PRESETS)
@pytest.mark.parametrize('size', [(1, 1), (3, 2), (5, 90)])
def test_tiny_images(name, size):
    result = FlowInferencer(name)(*(frame(time)[: size[0], : size[1]] for time in (0, 1)))
    assert result.cov.shape == (*size, 2, 2)
    assert np.isfinite(result.flow).all()
    assert np.linalg.eigvalsh(result.cov).min() > 0


@pytest.mark.parametrize(
    ('second', 'message'),
    [
        (frame(1)[1:], '128 x 96 and 128 x 95'),
        (frame(1) / 255, 'not float64'),
        (None, 'not NoneType'),
        (frame(1).transpose(2, 0, 1), 'must have the shape'),
        (np.broadcast_to(np.uint8(0), (9000, 9000, 3)), 'larger than 8K'),
        ('gone.png', r'gone\.png: No such file'),
    ],
)
def test_bad_images_are_refused(second, message):
    with pytest.raises(InputError, match=message):
        FlowInferencer()(frame(0), second)


def test_it_never_runs_on_random_weights():
    with pytest.raises(InputError, match='FlowNetU needs weights'):
        FlowInferencer(dict(type='mmflowu.FlowNetU', width=0.05))
    with pytest.raises(InputError, match='choose from kalman'):
        FlowInferencer('raft')


def test_the_command_on_a_pair(folder, tmp_path):
    flow(folder / 'f2.png', folder / 'f9.PNG', '--out', out := tmp_path / 'out')
    expected, saved = FlowInferencer()(frame(0), frame(1)), np.load(out / 'flow.npz')
    np.testing.assert_array_equal(read_flo(out / 'flow.flo'), expected.flow)
    np.testing.assert_array_equal(saved['flow'], expected.flow)
    np.testing.assert_array_equal(saved['cov'], expected.cov)
    assert cv2.imread(str(out / 'flow.png')).shape[1] == 1024


def test_the_command_on_a_folder_keeps_its_order_and_earlier_results(folder, tmp_path):
    flow(folder, '--out', out := tmp_path / 'out', '--save', 'flo')
    assert [typical(read_flo(p)) for p in out.iterdir()] == [pytest.approx([3, -2], abs=0.1)] * 2
    with pytest.raises(SystemExit, match='holds earlier results'):
        flow(folder, '--out', out)
    with pytest.raises(SystemExit, match='does not exist'):
        flow('gone', '--out', out, '--overwrite')
    assert len(list(out.iterdir())) == 2

    (out / 'flower.png').touch()
    flow(folder / 'f2.png', folder / 'f9.PNG', '--out', out, '--save', 'npz', '--overwrite')
    assert sorted(path.name for path in out.iterdir()) == ['flow.npz', 'flower.png']


def test_a_videos_pictures_share_their_colour_scales(tmp_path):
    video = write_video(tmp_path / 'a:b.mp4', [frame(0), frame(1), frame(4), frame(5)])
    flow(video, '--out', tmp_path / 'out', '--save', 'png')
    slow, fast, slow_again = (cv2.imread(str(p)) for p in sorted((tmp_path / 'out').iterdir()))
    colours = [
        np.median(picture[450:700, 100:400], axis=(0, 1)) for picture in (slow, fast, slow_again)
    ]
    assert colours[0] == pytest.approx(colours[2], abs=6)
    assert colours[1].min() < colours[0].min() - 30
    assert np.array_equal(slow[-84:], fast[-84:])


def test_a_phone_video_is_turned_upright(tmp_path):
    (image,) = read_frames(write_video(tmp_path / 'a.mp4', [frame(0)], rotation=90))
    assert np.abs(image - np.rot90(frame(0)).astype(int)).mean() < 5


@pytest.mark.parametrize(
    ('source', 'message'),
    [('empty', 'holds no images'), ('notes.txt', 'as a video'), ('f2.png', 'only one frame')],
)
def test_bad_sources_are_named(folder, tmp_path, source, message):
    (folder / 'empty').mkdir()
    with pytest.raises(SystemExit, match=f'error: .*{message}'):
        flow(folder / source, '--out', tmp_path / 'out')
    assert not (tmp_path / 'out').exists()


def test_help_does_not_import_torch():
    result = subprocess.run(
        [sys.executable, '-X', 'importtime', '-m', 'mmflowu', 'flow', '-h'], capture_output=True
    )
    assert b'kalman-fast' in result.stdout
    assert b' torch' not in result.stderr


def test_the_shipped_weights_are_small_and_fit_their_config(project):
    assert FLOW_WEIGHTS['flownetu-slim'].stat().st_size < 12e6
    trained = load_config(project / 'configs/flow/flownetu_slim.py').model.motion
    assert trained.net == FLOW_PRESETS['flownetu-slim']['net']


@pytest.fixture
def benchmark(project, real_data, tmp_path):
    def run(name, data):
        options = {
            'work_dir': str(tmp_path),
            'data_root': str(real_data / data),
            'model.motion': name,
        }
        if data == 'sintel':
            options['test_dataloader.dataset.passes'] = ['clean', 'final']
        metrics = evaluate(load_config(project / f'configs/flow/{data}.py', options))
        return {key.removeprefix('flow/'): value for key, value in metrics.items()}

    return run


def test_kalman_on_real_data(benchmark, tmp_path):
    middlebury, sintel = benchmark('kalman', 'middlebury'), benchmark('kalman', 'sintel')
    dis = benchmark('dis-check', 'sintel')
    assert (dis['EPE'], dis['AUC']) == pytest.approx((7.85, 0.310), rel=0.02)
    assert middlebury['EPE'] <= 0.40
    assert middlebury['AUC'] <= 0.44
    assert sintel['EPE'] <= 0.9 * dis['EPE']
    assert sintel['AUC'] <= dis['AUC']
    assert all(0.8 <= scores['coverage_90'] <= 0.97 for scores in (middlebury, sintel))
    assert any(tmp_path.glob('*/calibration.png'))


def test_the_other_presets_on_real_data(benchmark):
    assert benchmark('kalman-fast', 'middlebury')['EPE'] <= 0.70
    assert (
        benchmark('kalman-fast', 'sintel')['EPE'] <= 0.75 * benchmark('farneback', 'sintel')['EPE']
    )
    slim = benchmark('flownetu-slim', 'middlebury')
    assert slim['EPE'] <= 0.90
    assert slim['AUC'] <= 0.53
