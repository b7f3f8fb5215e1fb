"""The scripts, run as users run them."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import torch

from mmflowu.fileio.checkpoint import read_checkpoint

PROJECT = Path(__file__).parents[1]
DEMO = 'demo/fgfa_flownetu.py'


def command(tool, config, options, *flags):
    script = [PROJECT / f'tools/{tool}.py', PROJECT / 'configs' / config]
    overrides = [f'{key}={value}' for key, value in options.items()]
    return [sys.executable, *script, *flags, '--cfg-options', *overrides]


def run(*args):
    result = subprocess.run(command(*args), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def kill_once_saved(arguments, folder, pattern):
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        while not any(folder.glob(pattern)):
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)


def test_a_run_killed_in_every_stage_ends_with_the_same_weights(tiny_options, tmp_path):
    options = tiny_options('fgfa_flownetu')
    options |= {key: 30 for key in options if key.endswith('max_iters')}
    run('train', DEMO, options, '--work-dir', tmp_path / 'whole/main')

    resume = command('train', DEMO, options, '--resume', '--work-dir', tmp_path / 'cut up/main')
    for stage in ('flownetu_chairs-*', 'faster_rcnn_det-*', 'main'):
        kill_once_saved(resume, tmp_path / 'cut up', f'{stage}/iter_*.pth')
        assert not any(tmp_path.glob(f'cut up/{stage}/final.pth'))
    assert 'resumed epoch' in subprocess.check_output(resume, text=True)

    whole, cut = (
        read_checkpoint(tmp_path / f'{name}/main/final.pth') for name in ('whole', 'cut up')
    )
    exact = {} if torch.cuda.is_available() else dict(atol=0, rtol=0)
    torch.testing.assert_close(cut['state_dict'], whole['state_dict'], **exact)


def test_an_unreadable_image_gives_one_line(tiny_options, generated, tmp_path):
    root = shutil.copytree(generated / 'ILSVRC', tmp_path / 'my data')
    (broken := root / 'Data/DET/train/batch/00000003.JPEG').write_text('not a picture')
    options = {'data_root': root, 'stages.phase1.train_dataloader.num_workers': 1}
    arguments = command('train', 'demo/single_frame.py', tiny_options('single_frame') | options)
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith(f'error: Cannot read {broken}: it is damaged, or not an image\n')
    assert 'Traceback' not in result.stderr


def test_resnet_101_trains_resumes_and_is_tested_on_real_video(real_data, tmp_path):
    """The paper's config on small frames, from random weights. One video is all the splits."""
    root, video = tmp_path / 'ILSVRC', 'ILSVRC2015_val_00007010'
    with tarfile.open(real_data / 'imagenet_vid/val_annotations_xml.tar.gz', 'r|gz') as archive:
        for member in archive:
            if video in member.name and member.isfile():
                (root / member.name).parent.mkdir(parents=True, exist_ok=True)
                (root / member.name).write_bytes(archive.extractfile(member).read())
    shutil.copytree(real_data / 'imagenet_vid/Data', root / 'Data', copy_function=shutil.copyfile)
    for kind in ('Data', 'Annotations'):
        (root / kind / 'DET').mkdir()
        for part in ('DET', 'VID'):
            (root / kind / part / 'train').symlink_to(root / kind / 'VID/val')

    short = {
        'train_cfg.max_iters': 2,
        'train_cfg.global_batch_size': 1,
        'train_dataloader.num_workers': 0,
    }
    small = short | {'train_dataloader.dataset.pipeline.2.scale': '(256,144)'}
    options = {
        'work_dir': tmp_path / 'runs/main',
        'data_root': root,
        'stages.flow.data_root': real_data / 'flyingchairs',
        **{f'stages.flow.{key}': value for key, value in short.items()},
        **{f'stages.phase1.{key}': value for key, value in small.items()},
        'stages.phase1.model.backbone.init_cfg': None,
        **small,
        'default_hooks.checkpoint.interval': 1,
        'test_dataloader.dataset.pipeline.1.scale': '(128,72)',
        'model.detector.test_cfg.rpn.max_per_img': 20,
    }
    run('train', 'fgfa_flownetu_r101.py', options)
    expected = read_checkpoint(tmp_path / 'runs/main/final.pth')['state_dict']
    for name in ('final.pth', 'iter_2.pth'):
        (tmp_path / 'runs/main' / name).unlink()
    assert 'resumed epoch: 0, iter: 1' in run('train', 'fgfa_flownetu_r101.py', options, '--resume')
    torch.testing.assert_close(
        read_checkpoint(tmp_path / 'runs/main/final.pth')['state_dict'], expected
    )

    log = run('test', 'fgfa_flownetu_r101.py', options)
    assert '144 frames of 1 videos' in log
    assert '| mAP (%) | fgfa protocol | mega protocol |' in log
    shutil.rmtree(tmp_path / 'runs')  # Several gigabytes.
