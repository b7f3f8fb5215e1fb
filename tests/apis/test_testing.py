import copy
import json

import cv2
import mmengine
import pytest
import torch

from mmflowu.apis import evaluate, load_config, train
from mmflowu.cli import main
from mmflowu.demo.sprites import CLASSES
from mmflowu.errors import InputError
from mmflowu.registry import MODELS


def test_every_frame_is_scored_saved_and_drawn(tiny, generated, tmp_path, capsys):
    options = {
        'test_evaluator.protocols': ['fgfa', 'mega'],
        'test_evaluator.out_file': str(tmp_path / 'scores.json'),
        'test_dataloader.batch_size': 4,
    }
    train(cfg := tiny(options=options))
    metrics = evaluate(cfg, out=str(tmp_path / 'out.pkl'), show_dir=str(tmp_path / 'shown'))

    saved = json.loads((tmp_path / 'scores.json').read_text())
    assert (metrics['vid/mAP'], metrics['vid/mega/FP']) == (
        saved['fgfa']['mAP'],
        saved['mega']['FP'],
    )
    frames = [(f'val/{video:08d}', frame) for video in range(3) for frame in range(5)]
    records = mmengine.load(tmp_path / 'out.pkl')
    assert [(record['video'], record['frame_id']) for record in records] == frames
    for video, frame in frames:
        assert cv2.imread(str(tmp_path / 'shown' / video / f'{frame:06d}.jpg')).shape == (
            96,
            128,
            3,
        )

    (predictions,) = tmp_path.glob('*/*/predictions.npz')
    main(['score', str(generated / 'ILSVRC'), str(predictions), '--json'])
    assert json.loads(capsys.readouterr().out.splitlines()[-1]) == saved['fgfa']

    evaluate(tiny(options={'test_dataloader.batch_size': 1}), out=str(tmp_path / 'one.json'))
    for a, b in zip(records, mmengine.load(tmp_path / 'one.json'), strict=True):
        assert a['pred_instances']['scores'][0] == pytest.approx(
            b['pred_instances']['scores'][0], abs=1e-4
        )
    main(['score', str(generated / 'ILSVRC'), str(tmp_path / 'one.json'), '--json'])
    rescored = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert rescored['mAP'] == pytest.approx(saved['fgfa']['mAP'], abs=0.01)


def test_validation_during_training_gives_the_tests_scores(tiny, tmp_path):
    cfg = tiny('no_flow')
    cfg.update(val_dataloader=cfg.test_dataloader, val_cfg=dict(type='mmflowu.StreamValLoop'))
    cfg.val_evaluator = dict(type='mmflowu.VIDMetric', out_file=str(tmp_path / 'val.json'))
    train(cfg)
    assert (
        json.loads((tmp_path / 'val.json').read_text())['fgfa']['mAP'] == evaluate(cfg)['vid/mAP']
    )


def test_it_never_runs_on_missing_or_foreign_weights(tiny):
    with pytest.raises(InputError, match=r'final\.pth does not exist'):
        evaluate(tiny())
    with pytest.raises(InputError, match=r'do not fit FGFA: \d+ missing, such as motion'):
        evaluate(tiny(), train(tiny('single_frame')))


@pytest.mark.parametrize('name', ['fgfa_r50', 'flownets_middlebury'])
def test_mmtrackings_configs_test_the_weights_that_they_name(
    project, real_data, generated, tmp_path, name
):
    options = {'work_dir': str(tmp_path), 'load_from': str(tmp_path / 'published.pth')}
    if name == 'fgfa_r50':
        options |= {
            'data_root': str(generated / 'ILSVRC'),
            'test_dataloader.dataset.metainfo': dict(
                classes=(*CLASSES, *'abcdefghijklmnopqrstuvwxyz')
            ),
            'test_dataloader.dataset.pipeline.1.scale': (48, 32),
            'model.window': (1, 0),
        }
    else:
        options |= {'data_root': str(real_data / 'middlebury'), 'model.motion.width': 0.125}
    cfg = load_config(project / f'configs/mmtrack/{name}.py', options)
    with pytest.raises(InputError, match=r'published\.pth does not exist'):
        evaluate(cfg)
    model = MODELS.build(copy.deepcopy(cfg.model))
    torch.save((model.motion if 'flow' in name else model).state_dict(), cfg.load_from)
    assert {'vid/mAP', 'flow/EPE'} & evaluate(cfg).keys()


def test_a_model_can_be_initialised_after_a_run(tiny):
    cfg = tiny('single_frame')
    train(cfg)
    model = MODELS.build(cfg.model)
    model.init_weights()
    assert model.is_init
