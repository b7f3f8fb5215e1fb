from pathlib import Path

import pytest
import torch

from mmflowu.apis import load_config
from mmflowu.apis.stages import earlier_stages, find_folder
from mmflowu.errors import InputError
from mmflowu.loading import weights_in
from mmflowu.registry import MODELS

CONFIGS = Path(__file__).parents[2] / 'configs'
PAPER = CONFIGS / 'fgfa_flownetu_r101.py'


def shapes(weights):
    return {name: value.shape for name, value in weights.items()}


@pytest.mark.parametrize(
    'path', [*CONFIGS.glob('*.py'), *CONFIGS.glob('[ado]*/[!o]*.py')], ids=lambda p: p.stem
)
def test_every_stage_fits_its_main_model(path):
    cfg = load_config(path)
    with torch.device('meta'):
        model = MODELS.build(cfg.model)
        for stage in earlier_stages(cfg):
            given = weights_in(MODELS.build(stage.cfg.model).state_dict(), stage.into)
            assert shapes(given) == shapes(model.get_submodule(stage.into).state_dict())


def test_the_papers_settings():
    main = load_config(PAPER)
    flow, phase1 = (stage.cfg for stage in earlier_stages(main))

    def schedule(cfg):
        optimizer, loop = cfg.optim_wrapper.optimizer, cfg.train_cfg
        return optimizer.type, optimizer.lr, loop.global_batch_size, loop.max_iters

    assert schedule(flow) == ('Adam', 1e-4, 128, 150_000)
    assert flow.param_scheduler.milestones == [50_000, 65_000, 100_000, 125_000]
    assert flow.model.motion == dict(type='mmflowu.FlowNetU')
    for cfg, length, drop, data in (
        (phase1, 120_000, 80_000, 'DET'),
        (main, 60_000, 40_000, 'VID'),
    ):
        assert schedule(cfg) == ('SGD', 1e-3, 4, length)
        assert (cfg.param_scheduler[0].end, cfg.param_scheduler[1].milestones) == (500, [drop])
        assert cfg.train_dataloader.dataset.type == f'mmflowu.ImageNet{data}'
        assert cfg.train_dataloader.dataset.pipeline[2].scale == (1333, 800)


def test_the_baselines_share_phase_1_and_the_video_only_config_needs_no_det():
    names = (
        'fgfa_flownetu_r101',
        'fgfa_flownets_r101',
        'single_frame_r101',
        'fgfa_flownetu_r101_vid_only',
    )
    *shared, video_only = (earlier_stages(load_config(CONFIGS / f'{n}.py'))[-1] for n in names)
    assert len({find_folder(stage) for stage in shared}) == 1
    assert video_only.cfg.train_dataloader.dataset.type == 'mmflowu.ImageNetVID'


def test_data_root_reaches_every_data_set():
    cfg = load_config(PAPER, {'data_root': '/ilsvrc', 'stages.flow.data_root': '/chairs'})
    flow, phase1 = (stage.cfg for stage in earlier_stages(cfg))
    loaders = (cfg.train_dataloader, cfg.test_dataloader, phase1.train_dataloader)
    assert {loader.dataset.data_root for loader in loaders} == {'/ilsvrc'}
    assert (
        flow.train_dataloader.dataset.data_root
        == flow.val_dataloader.dataset.data_root
        == '/chairs'
    )


@pytest.mark.parametrize('key', ['window', 'detector.backbone.depth', 'test_pipeline.1.scale'])
def test_an_override_that_would_do_nothing_is_refused(key):
    with pytest.raises(InputError, match=f'{key} is not a setting'):
        load_config(PAPER, {key: 1})
