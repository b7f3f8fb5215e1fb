import copy
import gc
import http.server
import itertools
import threading

import numpy as np
import pytest
import torch
from mmdet.apis import inference_detector
from mmengine.config import Config

from mmflowu.apis import VideoDetInferencer
from mmflowu.compat.configs import read_config
from mmflowu.errors import InputError
from mmflowu.fileio.frames import read_frames
from mmflowu.registry import MODELS

SLIM = {
    'model.backbone.depth': 18,
    'model.backbone.init_cfg': None,
}
DETECTORS = {
    'faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py': {
        'model.neck.in_channels': [64, 128, 256, 512],
        'model.test_cfg.rpn.max_per_img': 20,
        'model.test_cfg.rcnn.score_thr': 0,
    },
    'retinanet/retinanet_r50_fpn_1x_coco.py': {'model.neck.in_channels': [64, 128, 256, 512]},
    'detr/detr_r50_8xb2-150e_coco.py': {'model.neck.in_channels': [512]},
    'centernet/centernet_r18_8xb16-crop512-140e_coco.py': {},  # It wants float frames, unresized.
}


@pytest.fixture(scope='module')
def shots(generated):
    return [list(read_frames(generated / f'ILSVRC/Data/VID/val/0000000{i}')) for i in (0, 1)]


@pytest.fixture(scope='module')
def inferencer(trained):
    return VideoDetInferencer(config=trained[0], weights=trained[1])


def scores(results):
    return [result.pred_instances.scores for result in results]


@pytest.mark.parametrize('name', DETECTORS)
def test_it_wraps_mmdetections_detectors(name, shots, tmp_path):
    (config := tmp_path / 'mine.py').write_text(f"_base_ = 'mmdet::{name}'")
    cfg = read_config(config)
    cfg.merge_from_dict(SLIM | DETECTORS[name])
    for step in cfg.test_dataloader.dataset.pipeline:
        if step.type == 'Resize':
            step.scale = (160, 120)
    bare = MODELS.build(copy.deepcopy(cfg.model)).eval()
    bare.cfg = copy.deepcopy(cfg)
    torch.save(bare.state_dict(), weights := tmp_path / 'mine.pth')
    frames = shots[0][:3]

    def detect(frames, **options):
        return list(VideoDetInferencer(config=cfg, weights=weights, **options)(frames))

    expected = [inference_detector(bare, frame).pred_instances for frame in frames]
    for ours, theirs in zip(detect(frames, window=(0, 0), tuning='off'), expected, strict=True):
        assert len(theirs) > 0
        torch.testing.assert_close(dict(ours.pred_instances.items()), dict(theirs.items()))

    best = expected[0].scores.max().item()
    still = detect([frames[0]] * 3, flow='flownetu-slim' if 'detr' in name else None)
    assert still[1].pred_instances.scores.max().item() == pytest.approx(best, abs=2e-3)
    assert detect(frames)[0].pred_instances.scores.max().item() != best


def test_the_default_model_is_huggingfaces_detr(real_data):
    """The figures are those of the `transformers` package for the same input."""
    inferencer = VideoDetInferencer(window=(0, 0))
    (result,) = inferencer([real_data / 'davis2016/JPEGImages/480p/dog/00000.jpg'])
    best = result.pred_instances[0]
    assert inferencer.classes[best.labels.item()] == 'dog'
    assert best.scores.item() == pytest.approx(0.999764, abs=1e-4)
    assert best.bboxes[0].tolist() == pytest.approx([141.73, 9.90, 503.93, 307.41], abs=0.05)


def test_nothing_leaks_across_a_cut(inferencer, shots):
    joined = list(inferencer(shots[0] + shots[1]))
    assert [result.shot for result in joined] == [0] * 5 + [1] * 5
    apart = [*inferencer(shots[0]), *inferencer(shots[1])]
    torch.testing.assert_close(scores(joined), scores(apart), atol=0, rtol=0)


def test_with_no_future_each_result_comes_before_the_next_frame_is_read(trained, shots):
    causal = VideoDetInferencer(config=trained[0], weights=trained[1], window=(3, 0))
    read = []
    for index, result in enumerate(causal(read.append(None) or frame for frame in shots[0])):
        assert (result.frame_id, len(read)) == (index, index + 1)


def test_arrays_of_16_bits_give_the_results_of_8(inferencer, shots):
    deep = [frame.astype(np.uint16) * 257 for frame in shots[0]]
    torch.testing.assert_close(scores(inferencer(deep)), scores(inferencer(shots[0])))


def test_a_source_may_reuse_its_buffer(inferencer, shots):
    buffer = np.empty_like(shots[0][0])
    refilled = (np.copyto(buffer, frame) or buffer for frame in shots[0])
    torch.testing.assert_close(scores(inferencer(refilled)), scores(inferencer(shots[0])))


@pytest.mark.parametrize('fast', [False, True])
def test_memory_stays_flat(trained, shots, fast):
    def held():
        gc.collect()
        return sum(x.numel() for x in gc.get_objects() if type(x) is torch.Tensor)

    endless = itertools.cycle(shots[0] + shots[0][::-1])
    results = VideoDetInferencer(config=trained[0], weights=trained[1], fast=fast)(endless)
    next(itertools.islice(results, 19, None))
    early = held()
    next(itertools.islice(results, 99, None))
    assert held() == early


def test_earlier_frames_come_out_before_an_error(inferencer, shots):
    results = inferencer([*shots[0][:3], shots[0][3][:50]])
    assert [result.frame_id for result in itertools.islice(results, 3)] == [0, 1, 2]
    with pytest.raises(InputError, match=r'Frame 3 of frames is 128 x 50, but .* 128 x 96'):
        next(results)


def test_what_cannot_run_is_refused(trained, inferencer, shots, tmp_path):
    config, weights = trained
    torch.save({'weight': torch.ones(1)}, other := tmp_path / 'other.pth')
    broken = read_config(config)
    broken.model.detector.type = 'Unheard'
    for options, message in (
        (dict(config=config), 'both a config and its weights'),
        (dict(weights=weights), 'both a config and its weights'),
        (dict(model='yolo'), 'choose from detr-resnet-50'),
        (dict(config=config, weights=other), 'do not fit'),
        (dict(config=weights, weights=weights), 'Cannot read the config'),
        (dict(config=Config({}), weights=weights), 'needs a model'),
        (dict(config=broken, weights=weights), 'does not build as a detector: Unheard'),
        (dict(config=config, weights=weights, flow='kalman'), 'a flow of its own'),
        (dict(config=config, weights=weights, window=(-1, 0)), 'two frame counts'),
    ):
        with pytest.raises(InputError, match=message):
            VideoDetInferencer(**options)
    for source, message in ((shots[0][0], 'one image'), ([], 'no frames'), (77, 'camera 77')):
        with pytest.raises(InputError, match=message):
            list(inferencer(source))


@pytest.mark.parametrize(('status', 'cause'), [(404, 'HTTP Error 404'), (200, 'invalid hash')])
def test_a_failed_download_leaves_nothing(tmp_path, monkeypatch, status, cause):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'a login page')

    with http.server.HTTPServer(('127.0.0.1', 0), Hub) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv('HF_ENDPOINT', f'http://127.0.0.1:{server.server_port}')
        monkeypatch.setenv('TORCH_HOME', str(tmp_path))
        with pytest.raises(InputError, match=f'Cannot download .*{cause}.*save it as'):
            VideoDetInferencer()
    assert not any(path.is_file() for path in tmp_path.rglob('*'))
