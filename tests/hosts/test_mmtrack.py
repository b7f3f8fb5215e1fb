"""mmflowu inside the real MMTracking, and MMTracking's weights inside mmflowu."""

import json
import re
import sys
from itertools import islice
from pathlib import Path

import cv2
import pytest
import torch

from mmflowu.apis import load_config
from mmflowu.benchmark.contender import Contender
from mmflowu.fileio.checkpoint import read_checkpoint
from mmflowu.fileio.frames import read_frames
from mmflowu.fileio.ilsvrc import VID_CLASSES, read_ilsvrc
from mmflowu.loading import load_part, weights_in
from mmflowu.models import FlowNetU
from mmflowu.models.tuning import tune
from mmflowu.registry import MODELS

pytestmark = pytest.mark.hosts
CONFIGS = Path(__file__).parents[2] / 'configs/mmtrack'
STOCK = 'mmtrack::vid/{0}/{0}_faster-rcnn_r50-dc5_8xb1-7e_imagenetvid.py'

SHRINK = """
model['detector'] = dict(
    backbone=dict(depth=18, base_channels=8, stem_channels=8, dilations=(1,) * 4, init_cfg=None),
    neck=dict(in_channels=[64]),
    roi_head=dict(bbox_head=dict(fc_out_channels=32)),
    train_cfg=dict(rpn=dict(allowed_border=-1), rpn_proposal=dict(max_per_img=20)),
    test_cfg=dict(rpn=dict(max_per_img=10)),
)
train_cfg = dict(max_epochs=1, val_interval=1)
default_hooks = dict(logger=dict(interval=1))
"""

PEER = """
import sys, torch
from mmflowu.compat.mmtrack_peer import Peer
folder, depth = sys.argv[1:]
torch.manual_seed(0)
peer, frames, features = Peer(depth), torch.load(f'{folder}/frames.pt'), []
peer.calibrate(*frames[:2])
torch.save({'state_dict': peer.model.state_dict()}, f'{folder}/weights.pth')
peer.model.detector.rpn_head.register_forward_pre_hook(lambda _, x: features.append(x[0][0]))
found = [dict(instances.items()) for instances in peer.detect(frames)]
torch.save((features, found), f'{folder}/results.pt')
"""


@pytest.fixture(scope='module')
def data(generated, tmp_path_factory):
    """A folder with the generated videos where MMTracking's configs look for ImageNet."""
    root = tmp_path_factory.mktemp('mmtrack') / 'data/ILSVRC'
    (root / 'annotations').mkdir(parents=True)
    (root / 'Data').symlink_to(generated / 'ILSVRC/Data')
    for name, split in (('vid_train', 'train'), ('vid_val', 'val'), ('det_30plus1cls', 'train')):
        frames = read_ilsvrc(generated / 'ILSVRC/Annotations/VID' / split).frames
        videos = sorted({frame.video for frame in frames})
        images, boxes = [], []
        for frame in frames[:1] if name.startswith('det') else frames:
            video = videos.index(frame.video) + 1
            ids = dict(id=len(images) + 1, video_id=video, frame_id=frame.frame_id)
            file = f'../VID/{frame.video}/{frame.frame_id:06d}.JPEG'
            is_key = split == 'train' and frame.frame_id == 2
            images.append(
                dict(ids, file_name=file, width=128, height=96, is_vid_train_frame=is_key)
            )
            for (x1, y1, x2, y2), label, track in frame.instances:
                ids = dict(id=len(boxes) + 1, image_id=len(images), instance_id=10 * video + track)
                box = [x1, y1, x2 - x1, y2 - y1]
                boxes.append(dict(ids, category_id=label + 1, bbox=box, area=900, iscrowd=False))
        content = dict(
            info={},
            categories=[dict(id=i, name=name) for i, name in enumerate(VID_CLASSES, 1)],
            videos=[dict(id=i, name=name) for i, name in enumerate(videos, 1)],
            images=images,
            annotations=boxes,
        )
        (root / f'annotations/imagenet_{name}.json').write_text(json.dumps(content))
    return root.parents[1]


@pytest.fixture
def host(call, data, tmp_path):
    def launch(tool, base, lines, *arguments, fails=False):
        """Run MMTracking's script on a small version of a config, with these lines added."""
        config = tmp_path / 'config.py'
        config.write_text(f'_base_ = {str(base)!r}\nmodel = dict()\n{lines}\n{SHRINK}')
        sets = [f'train_dataloader.dataset.datasets.{i}' for i in (0, 1)]
        resizes = [f'{name}.pipeline.0.transforms.2' for name in sets]
        step = '1' if 'dff' in str(base) else '0.transforms.1'
        resizes += [f'{name}_dataloader.dataset.pipeline.{step}' for name in ('val', 'test')]
        options = [f'{name}.scale=(122,92)' for name in resizes]
        for name in ('train', 'val', 'test'):
            options += [
                f'{name}_dataloader.{x}' for x in ('num_workers=0', 'persistent_workers=False')
            ]
        command = ['-m', 'mmflowu', 'launch', f'mmtrack::{tool}.py', config, *arguments]
        flags = ['--work-dir', tmp_path, '--cfg-options', *options]
        return call(sys.executable, *command, *flags, packages='mmtrack', cwd=data, fails=fails)

    return launch


def metrics(log):
    return dict(re.findall(r'((?:vid|coco)/\w+): (\S+)', log))


def test_its_fgfa_config_becomes_flownetu_fgfa(host, call, data, tmp_path):
    flownets = FlowNetU(variance=False, width=0.125).state_dict()
    torch.save(flownets, tmp_path / 'flownets.pth')
    start = str(tmp_path / 'flownets.pth')
    lines = f"model['motion'] = dict(width=0.125, init_cfg=dict(checkpoint={start!r}))"
    files = dict(out_file=f'{tmp_path}/scores.json', predictions_file=f'{tmp_path}/found.npz')
    lines += f'\n_base_.test_evaluator[1].update({files})'
    base = CONFIGS / 'in_mmtrack_fgfa_flownetu_r101.py'
    trained = host('train', base, lines)
    assert 'flow_std' in trained
    tested = host('test', base, lines, '--checkpoint', tmp_path / 'epoch_1.pth')
    assert {'vid/mAP', 'vid/mAP_fast', 'vid/TP', 'coco/bbox_mAP_50'} <= metrics(tested).keys()
    assert metrics(tested) == metrics(trained)
    assert '15 frames of 3 videos' in tested
    truth, found = data / 'data/ILSVRC/annotations/imagenet_vid_val.json', tmp_path / 'found.npz'
    scores = call(sys.executable, '-m', 'mmflowu', 'score', truth, found, '--json')
    assert json.loads(scores) == json.loads((tmp_path / 'scores.json').read_text())['fgfa']
    assert 'resumed epoch: 1' in host('train', base, lines, '--resume')

    motion = weights_in(read_checkpoint(tmp_path / 'epoch_1.pth'), 'motion')
    torch.testing.assert_close(
        motion['conv1.0.conv.weight'], flownets['conv1.0.conv.weight'], atol=0.02, rtol=0
    )
    assert motion['predict_flow.conv.weight'][2:].any()  # The variance has begun to learn.


@pytest.mark.parametrize(
    ('method', 'motion'),
    [('fgfa', 'FlowNetU'), ('fgfa', 'KalmanFlow'), ('dff', 'FlowNetU'), ('dff', 'KalmanFlow')],
)
def test_our_flow_replaces_the_motion_of_its_models(host, method, motion):
    width = ', width=0.125, downscale=2' * (motion == 'FlowNetU')
    lines = f"model['motion'] = dict(_delete_=True, type='mmflowu.{motion}'{width})"
    assert 'coco/bbox_mAP_50' in metrics(host('train', STOCK.format(method), lines))


def test_our_metric_replaces_the_evaluator_of_selsa(host):
    lines = "val_evaluator = dict(_delete_=True, type='mmflowu.VIDMetric')"
    lines += '\n_base_.model.detector.roi_head.bbox_head.aggregator.in_channels = 32'
    found = metrics(host('train', STOCK.format('selsa'), lines))
    assert 'vid/mAP_fast' in found
    assert 'coco/bbox_mAP' not in found


@pytest.mark.parametrize(('depth', 'length'), [(50, 18), (101, 3)])
def test_its_checkpoint_gives_the_same_results_here(call, real_data, tmp_path, depth, length):
    images = islice(read_frames(real_data / 'davis2016/JPEGImages/480p/dog'), length)
    small = (cv2.resize(image, (150, 85), interpolation=cv2.INTER_AREA) for image in images)
    frames = [torch.from_numpy(image).permute(2, 0, 1) for image in small]
    torch.save(frames, tmp_path / 'frames.pt')
    call(sys.executable, '-c', PEER, tmp_path, depth, packages='mmtrack')
    expected_features, expected = torch.load(tmp_path / 'results.pt')
    assert 0.3 < expected_features[0].std() < 3

    ours, features = Contender(CONFIGS / f'fgfa_r{depth}.py'), []
    checkpoint = read_checkpoint(tmp_path / 'weights.pth')
    load_part(ours.model, '', checkpoint, 'MMTracking')
    tune(ours.model).detector.rpn_head.register_forward_pre_hook(
        lambda _, args: features.extend(args[0][0].split(1))
    )
    found = list(ours.detect(frames))
    torch.testing.assert_close(features, expected_features, atol=1e-4, rtol=0)
    for instances, reference in zip(found, expected, strict=True):
        assert len(instances) == len(reference['scores']) >= 10
        torch.testing.assert_close(instances.scores, reference['scores'], atol=1e-4, rtol=0)
        nearest = torch.cdist(instances.bboxes[:10], reference['bboxes'], p=torch.inf).amin(1)
        assert nearest.max() < 0.05

    flow_model = MODELS.build(load_config(CONFIGS / 'flownets_middlebury.py').model)
    load_part(flow_model, 'motion', checkpoint, 'MMTracking')


def test_the_benchmark_runs(call, project, tmp_path):
    options = ['--size', 64, 96, '--frames', 1, '--rounds', 1, '--footage', 3]
    options += ['--out', tmp_path / 'report.json']
    call(
        sys.executable,
        project / 'tools/benchmark.py',
        '--mmtrack',
        project / '.venv/mmtrack',
        *options,
    )
    report = json.loads((tmp_path / 'report.json').read_text())
    assert report['speedup'].keys() == {'default', 'fast', 'train'}
    assert report['score_difference'] < 1e-4
    assert report['footage_rates']['1280 x 720'].keys() == {'read_video', 'read_jpeg', 'save'}
