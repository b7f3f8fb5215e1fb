import shutil

import pytest
import torch
from mmengine.hooks import Hook
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmflowu.apis import load_config, train
from mmflowu.apis.stages import earlier_stages
from mmflowu.datasets.clips import ClipDataset
from mmflowu.errors import DivergedError, InputError
from mmflowu.fileio.checkpoint import read_checkpoint
from mmflowu.loading import weights_in
from mmflowu.registry import HOOKS


def weights(path, part=''):
    return weights_in(read_checkpoint(path), part)


def finished(folder):
    return {path.parent.name: path.stat().st_mtime_ns for path in folder.glob('*/final.pth')}


def assert_same(a, b):
    torch.testing.assert_close(dict(a), dict(b), atol=0, rtol=0)


@HOOKS.register_module(force=True)
class Poison(Hook):
    """Spoils a weight in the third iteration, before the loss or after it."""

    priority = 'HIGHEST'

    def __init__(self, when):
        self.when = when

    def spoil(self, runner, when):
        if runner.iter == 2 and when == self.when:
            next(runner.model.parameters()).data.fill_(torch.nan)

    def before_train_iter(self, runner, **_):
        self.spoil(runner, 'before')

    def after_train_iter(self, runner, **_):
        self.spoil(runner, 'after')


def test_each_stages_weights_arrive_in_the_next(tiny, tmp_path):
    final = train(tiny(options={'optim_wrapper.optimizer.lr': 0}))
    for stage, part in (('flownetu_chairs', 'motion'), ('faster_rcnn_det', 'detector')):
        (source,) = tmp_path.glob(f'{stage}-*/final.pth')
        assert_same(weights(final, part), weights(source, part))
    assert torch.load(final, weights_only=True)['meta']['iter'] == 4


def test_finished_stages_are_shared_and_changed_ones_are_not(tiny, tmp_path):
    train(tiny())
    first = finished(tmp_path)
    train(tiny(options={'train_dataloader.num_workers': 1, 'default_hooks.logger.interval': 9}))
    assert finished(tmp_path) == first

    train(tiny('fgfa_flownets'))
    train(tiny('single_frame'))
    assert finished(tmp_path).items() >= first.items()
    assert len(list(tmp_path.glob('faster_rcnn_det*'))) == 1

    changed = {'stages.phase1.optim_wrapper.optimizer.lr': 0.01}
    with pytest.raises(InputError, match='another config or other starting weights'):
        train(tiny('single_frame', changed), resume=True)
    train(tiny('single_frame', changed | {'work_dir': str(tmp_path / 'other')}))
    assert len(list(tmp_path.glob('faster_rcnn_det*'))) == 2


def test_a_stage_that_was_trained_alone_is_found(tiny, tmp_path):
    train(earlier_stages(tiny('single_frame'))[0].cfg)
    train(tiny('single_frame'))
    assert sorted(finished(tmp_path)) == ['faster_rcnn_det', 'single_frame']


def test_supplied_weights_replace_a_stage_and_its_data(tiny, tmp_path):
    flow = train(earlier_stages(tiny())[0].cfg).rename(tmp_path / 'mine.pth')
    options = {'stages.flow.weights': str(flow), 'stages.flow.data_root': 'gone'}
    final = train(tiny(options=options | {'model.freeze_motion': True}))
    assert_same(weights(final, 'motion'), weights(flow, 'motion'))

    checkpoint = read_checkpoint(flow)
    checkpoint['state_dict']['motion.conv1.0.conv.bias'] += 1
    torch.save(checkpoint, flow)
    with pytest.raises(InputError, match='other starting weights'):
        train(tiny(options=options | {'model.freeze_motion': True}))


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'train_dataloader.dataset.split': 'gone'}, 'Stage main: The folder .*VID/gone'),
        ({'stages.phase1.data_root': 'gone'}, 'Stage phase1: The folder gone/Data/DET'),
        ({'stages.phase1.weights': 'gone.pth'}, 'gone.pth does not exist'),
        ({'stages.flow.weight': 'a.pth'}, 'stages.flow.weight is not a setting'),
        ({'stages.flwo.weights': 'a.pth'}, 'The stages are: flow, phase1'),
        ({'model.motion.width': 0.25}, 'Stage flow: .* do not fit FlowNetU: .* of another shape'),
        ({'model.detector.roi_head.bbox_head.num_classes': 5}, 'is 5, but the data set has 4'),
        ({'train_cfg.global_batch_size': 0}, 'must be 1 or more'),
    ],
)
def test_problems_are_found_before_any_stage_starts(tiny, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(tiny(options=options))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize('key', ['stages.phase1.weights', 'load_from', 'backbone'])
def test_weights_that_do_not_fit_stop_the_run(tiny, tmp_path, key):
    torch.save({'conv1.weight': torch.zeros(16, 3, 7, 7)}, wrong := str(tmp_path / 'wrong.pth'))
    pretrained = {
        'stages.phase1.model.backbone.init_cfg': dict(type='Pretrained', checkpoint=wrong)
    }
    with pytest.raises(InputError, match=r'wrong\.pth do not fit \w+: \d+ missing'):
        train(tiny(options=pretrained if key == 'backbone' else {key: wrong}))
    assert finished(tmp_path) == {}


@pytest.mark.parametrize('by_path', [False, True])
def test_resuming_reads_no_past_sample_and_changes_nothing(tiny, tmp_path, monkeypatch, by_path):
    final = train(tiny())
    expected = weights(final)
    final.unlink()
    final.with_name('iter_4.pth').unlink()
    with pytest.raises(InputError, match=r'unfinished run\. Add --resume'):
        train(tiny())

    reads, prepare = [], ClipDataset.prepare_data
    monkeypatch.setattr(ClipDataset, 'prepare_data', lambda d, i: reads.append(i) or prepare(d, i))
    train(tiny(), resume=str(final.with_name('iter_2.pth')) if by_path else True)
    assert len(reads) == 1 + 2 * 2  # The check's one, and two steps of two.
    assert_same(weights(final), expected)


def test_a_checkpoint_of_the_main_stage_is_enough_to_train_on(tiny, tmp_path):
    final = train(tiny('single_frame'))
    shutil.rmtree(next(tmp_path.glob('faster_rcnn_det-*')))
    longer = tiny('single_frame', {'train_cfg.max_iters': 6})
    with pytest.raises(InputError, match='holds weights only'):
        train(longer, resume=str(final))
    train(longer, resume=str(final.with_name('iter_4.pth')))
    assert list(finished(tmp_path)) == ['single_frame']
    assert read_checkpoint(final)['meta']['iter'] == 6


def test_the_result_does_not_depend_on_workers_or_on_how_the_batch_is_split(tiny, tmp_path):
    def flow_weights(name, batch_size, workers):
        cfg = earlier_stages(tiny())[0].cfg
        cfg.work_dir = str(tmp_path / name)
        cfg.optim_wrapper = dict(optimizer=dict(type='SGD', lr=1.0))
        cfg.train_dataloader.update(batch_size=batch_size, num_workers=workers)
        return dict(weights(train(cfg)))

    torch.testing.assert_close(flow_weights('a', 2, 0), flow_weights('b', 1, 2), atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ('when', 'message'), [('before', 'at iteration 3'), ('after', 'not saved')]
)
def test_divergence_damages_no_checkpoint(tiny, tmp_path, when, message):
    cfg = earlier_stages(tiny())[0].cfg
    cfg.custom_hooks = [dict(type='mmflowu.Poison', when=when)]
    cfg.default_hooks.checkpoint.update(interval=1, max_keep_ckpts=1)
    with pytest.raises(DivergedError, match=message):
        train(cfg)
    (kept,) = tmp_path.glob('*/*.pth')
    assert kept.name == 'iter_2.pth'
    assert all(value.isfinite().all() for value in weights(kept).values())


def test_a_diverged_detector_is_reported_as_such(tiny):
    with pytest.raises(DivergedError, match='at iteration 3'):
        train(tiny(options={'custom_hooks': [dict(type='mmflowu.Poison', when='before')]}))


def test_mixed_precision_and_tensorboard_reach_every_stage(tiny, tmp_path):
    dtypes = set()

    def watch(module, _, output):
        if isinstance(module, torch.nn.Conv2d):
            dtypes.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(watch):
        train(tiny(options={'vis_backends.0.type': 'TensorboardVisBackend'}), amp=True)
    assert dtypes in ({torch.bfloat16}, {torch.float16})
    logs = {
        path.parts[-3]: EventAccumulator(str(path)).Reload()
        for path in tmp_path.glob('*/*/vis_data')
    }
    assert [[event.step for event in log.Scalars('loss')] for log in logs.values()] == [
        [1, 2, 3, 4]
    ] * 3
    assert 'gate' in logs['fgfa_flownetu'].Tags()['scalars']


def test_auto_scale_lr_follows_the_global_batch(tiny):
    cfg = earlier_stages(tiny())[0].cfg
    cfg.update(auto_scale_lr=dict(enable=True, base_batch_size=8), param_scheduler=None)
    cfg.train_dataloader.batch_size = 1
    state = read_checkpoint(train(cfg).with_name('iter_4.pth'))['optimizer']
    assert state['param_groups'][0]['lr'] == cfg.optim_wrapper.optimizer.lr * 2 / 8


def test_flownetu_learns_real_flying_chairs(project, real_data, tmp_path):
    options = {
        'work_dir': str(tmp_path),
        'data_root': str(shutil.copytree(real_data / 'flyingchairs', tmp_path / 'chairs')),
        'model.motion.width': 0.25,
        'train_cfg.max_iters': 60,
        'train_cfg.global_batch_size': 2,
        'train_dataloader.num_workers': 0,
        'default_hooks.logger.interval': 10,
        'log_processor.window_size': 10,
        'vis_backends.0.type': 'TensorboardVisBackend',
    }
    train(load_config(project / 'configs/stages/flownetu_chairs.py', options))
    log = EventAccumulator(str(next(tmp_path.glob('*/vis_data')))).Reload()
    losses = [event.value for event in log.Scalars('loss')]
    assert losses[-1] < losses[0] - 1
    assert log.Scalars('flow/EPE')[0].value > 0
