"""The package, installed outside the checkout. It borrows this environment's dependencies."""

import json
import shutil
import sys
import sysconfig
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from mmflowu import __version__

pytestmark = pytest.mark.hosts
PIP = ('-m', 'pip', 'install', '--disable-pip-version-check')


@pytest.fixture(scope='module')
def builds(call, project, tmp_path_factory):
    folder = tmp_path_factory.mktemp('builds')
    generated = shutil.ignore_patterns('.*', '__pycache__', '*.egg-info', 'work_dirs', 'data')
    source = shutil.copytree(project, folder / 'source', ignore=generated)
    for words in (['init'], ['add', '.'], ['commit', '-m', 'All']):
        call('git', '-c', 'user.name=test', '-c', 'user.email=test', *words, cwd=source)
    call(sys.executable, '-m', 'build', '--outdir', folder, source)
    wheel, sdist = (next(folder.glob(pattern)) for pattern in ('*.whl', '*.tar.gz'))
    return {'wheel': wheel, 'sdist': sdist, 'git': f'git+{source.as_uri()}'}


@pytest.fixture
def install(call, builds, tmp_path):
    def run(kind, borrow=True):
        """Return the new environment's ``bin`` and ``site-packages``."""
        call(sys.executable, '-m', 'venv', tmp_path / 'env')
        call(tmp_path / 'env/bin/python', *PIP, '--no-deps', builds[kind])
        packages = next(tmp_path.glob('env/lib/*/site-packages'))
        if borrow:
            (packages / 'borrowed.pth').write_text(sysconfig.get_path('purelib'))
        return tmp_path / 'env/bin', packages

    return run


@pytest.mark.parametrize('kind', ['wheel', 'sdist', 'git'])
def test_it_trains_tests_and_detects(call, install, kind, tiny_options, generated, tmp_path):
    programs, packages = install(kind)
    python, shipped = programs / 'python', packages / 'mmflowu/.mim'
    where = call(python, '-c', 'import mmflowu; print(mmflowu.__file__)', cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(packages)
    assert {'model-index.yml', 'dist_train.sh'} <= {path.name for path in shipped.rglob('*')}
    assert (packages / 'mmflowu/weights/flownetu_slim.pth').exists()

    config, weights = (
        shipped / 'configs/demo/fgfa_flownetu.py',
        tmp_path / 'fgfa_flownetu/final.pth',
    )
    options = ['--cfg-options', *(f'{k}={v}' for k, v in tiny_options('fgfa_flownetu').items())]
    if kind == 'wheel':
        mim = [python, '-c', 'from mim.cli import cli; cli()']
        path = {'PATH': f'{programs}:/usr/bin:/bin', 'HOME': str(tmp_path)}
        train = [*mim, 'train', 'mmflowu', config, '--gpus', 0, *options]
        call(*train, packages='mim', env=path, cwd=tmp_path)
    else:
        call(python, shipped / 'tools/train.py', config, *options, cwd=tmp_path)
    assert '15 frames of 3 videos' in call(
        python, shipped / 'tools/test.py', config, *options, cwd=tmp_path
    )
    model = ['--config', 'mmflowu::demo/fgfa_flownetu.py', '--weights', weights]
    frames = generated / 'ILSVRC/Data/VID/val/00000000'
    call(programs / 'mmflowu', 'detect', frames, '--out', 'out', *model, cwd=tmp_path)
    assert len((tmp_path / 'out/detections.jsonl').read_text().splitlines()) == 5


@pytest.mark.parametrize('packages', [None, 'mmtrack'])
def test_installing_leaves_mmcv_and_mmdet_alone(call, builds, packages, tmp_path):
    report = tmp_path / 'report.json'
    call(sys.executable, *PIP, '--dry-run', '--report', report, builds['wheel'], packages=packages)
    names = {item['metadata']['name'] for item in json.loads(report.read_text())['install']}
    assert not {'mmcv', 'mmcv-lite', 'mmdet', 'mmengine', 'numpy', 'torch'} & names


def test_nothing_that_would_displace_a_compiled_mmcv_is_required(builds):
    metadata = PathDistribution(zipfile.Path(builds['wheel'], f'mmflowu-{__version__}.dist-info/'))
    plain = {Requirement(line).name for line in metadata.requires if 'extra ==' not in line}
    assert 'mmdet' in plain
    assert not {'mmcv', 'mmcv-lite', 'torchvision'} & plain


def test_with_no_mmcv_the_error_gives_the_command(call, install, tmp_path):
    programs, packages = install('wheel', borrow=False)
    for path in Path(sysconfig.get_path('purelib')).iterdir():
        if (
            not path.name.startswith(('mmcv', '__editable__'))
            and not (packages / path.name).exists()
        ):
            (packages / path.name).symlink_to(path)
    for command in (
        [programs / 'mmflowu', 'detect', 'clip.mp4', '--out', 'out'],
        [programs / 'python', packages / 'mmflowu/.mim/tools/train.py', 'config.py'],
    ):
        message = call(*command, fails=True, cwd=tmp_path)
        assert (
            message
            == 'error: mmcv is not installed. Run: pip install "mmcv-lite<2.2" torchvision\n'
        )
