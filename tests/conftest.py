import os
import shutil
from pathlib import Path

import pytest
import torch
from mmengine.registry import DefaultScope

from mmflowu.apis import load_config, train
from mmflowu.demo.datasets import DataSize, generate_data

PROJECT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _seeded_mmdet_scope():
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope('mmdet'):
        yield


@pytest.fixture(scope='session', autouse=True)
def _own_cache(tmp_path_factory):
    os.environ['MMFLOWU_CACHE'] = str(tmp_path_factory.mktemp('cache'))


@pytest.fixture(scope='session')
def project():
    return PROJECT


@pytest.fixture(scope='session')
def real_data():
    if not os.environ.get('MMFLOWU_TEST_DATA'):
        pytest.skip('MMFLOWU_TEST_DATA is not set')
    return Path(os.environ['MMFLOWU_TEST_DATA'])


@pytest.fixture(scope='session')
def generated(tmp_path_factory):
    """A few generated samples in the real layouts. Tests that change files copy it first."""
    folder = tmp_path_factory.mktemp('generated') / 'data'
    generate_data(folder, DataSize(pairs=8, stills=6, train_videos=(2, 6), test_videos=(3, 5)))
    return folder


@pytest.fixture(scope='session')
def trained(generated, tmp_path_factory):
    """A demo config, and weights with which it finds the objects of the generated test videos."""
    root = shutil.copytree(generated / 'ILSVRC', tmp_path_factory.mktemp('trained') / 'ILSVRC')
    for kind in ('Data', 'Annotations'):  # It learns them by heart, which is quick.
        shutil.copytree(root / kind / 'VID/val', root / kind / 'VID/train/val')
    options = {
        'work_dir': str(root.parent / 'run'),
        'data_root': str(root),
        'stages.flow': None,
        'stages.phase1': None,
        'model.detector.backbone.norm_eval': False,
        'train_cfg.max_iters': 200,
        'train_cfg.global_batch_size': 4,
        'train_dataloader.dataset.pipeline.2.prob': 0.0,
        'optim_wrapper.optimizer.lr': 3e-3,
    }
    config = PROJECT / 'configs/demo/fgfa_flownetu.py'
    return config, train(load_config(config, options))


@pytest.fixture
def tiny_options(generated, tmp_path):
    """Overrides that cut each stage of a demo config down to four steps."""

    def options(name):
        short = {
            'train_cfg.max_iters': 4,
            'train_cfg.global_batch_size': 2,
            'default_hooks.checkpoint.interval': 2,
            'default_hooks.logger.interval': 1,
        }
        result = {'work_dir': str(tmp_path / name), 'data_root': str(generated / 'ILSVRC'), **short}
        result |= {f'stages.phase1.{key}': value for key, value in short.items()}
        if name.startswith('fgfa'):
            result |= {f'stages.flow.{key}': value for key, value in short.items()}
            result['stages.flow.data_root'] = str(generated / 'FlyingChairs_release')
        return result

    return options


@pytest.fixture
def tiny(tiny_options):
    def config(name='fgfa_flownetu', options=None):
        return load_config(
            PROJECT / f'configs/demo/{name}.py', tiny_options(name) | (options or {})
        )

    return config
