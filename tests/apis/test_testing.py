import json

import cv2
import mmengine
import pytest

from mmflowu.apis import evaluate, train
from mmflowu.cli import main
from mmflowu.errors import InputError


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
