"""dist_train.sh and dist_test.sh, with real processes on the CPU."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mmflowu.apis import evaluate, load_config, train

PROJECT = Path(__file__).parents[1]
DEMO = PROJECT / 'configs/demo/fgfa_flownetu.py'
# Python calls this after every other exit handler, as it is the first to be registered.
REPORT_THREADS = """
import atexit, contextlib, os, pathlib, time

@atexit.register
def report():
    if 'RANK' not in os.environ:
        return
    for _ in range(100):  # Linux lists a thread for a moment after it has been joined.
        with contextlib.suppress(OSError):
            threads = pathlib.Path('/proc/self/task').glob('*/comm')
            if not any('gloo' in name.read_text() for name in threads):
                return print('No gloo thread is left', flush=True)
        time.sleep(0.1)
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def start(tool, arguments, options, log, **variables):
    variables = dict(PYTHON=sys.executable, CUDA_VISIBLE_DEVICES='', PORT=free_port()) | variables
    overrides = [f'{key}={value}' for key, value in options.items()]
    command = [PROJECT / f'tools/dist_{tool}.sh', DEMO, *arguments, '--cfg-options', *overrides]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    (log.parent / 'sitecustomize.py').write_text(REPORT_THREADS)
    environment['PYTHONPATH'] = str(log.parent)
    with log.open('w') as file:
        return subprocess.Popen(
            list(map(str, command)), cwd=log.parent, env=environment, stdout=file, stderr=file
        )


def assert_ends_well(run, log, ranks):
    """A gloo thread that outlives Python aborts its rank, but too rarely for the status to tell."""
    assert run.wait(600) == 0, log.read_text()[-3000:]
    assert log.read_text().count('No gloo thread is left') == ranks


def test_two_nodes_train_every_stage(tiny, tiny_options, tmp_path):
    shared = dict(NNODES=2, PORT=free_port())
    logs = [tmp_path / f'{rank}.log' for rank in (0, 1)]
    options = tiny_options('fgfa_flownetu')
    nodes = [start('train', [1], options, logs[rank], NODE_RANK=rank, **shared) for rank in (0, 1)]
    for node, log in zip(nodes, logs, strict=True):
        assert_ends_well(node, log, 1)
    assert logs[0].read_text().count('Global batch 2 = 2 process(es) x 1 pass(es) x 1 sample') == 3
    before = (tmp_path / 'fgfa_flownetu/final.pth').stat().st_mtime_ns
    assert train(tiny()).stat().st_mtime_ns == before


@pytest.mark.skipif(sys.platform != 'linux', reason='It finds the ranks in /proc')
def test_a_killed_rank_ends_the_run_and_resuming_finishes_it(tiny_options, tmp_path):
    options, log = tiny_options('fgfa_flownetu') | {'train_cfg.max_iters': 40}, tmp_path / 'log'
    run = start('train', [2], options, log)
    while not any(tmp_path.glob('fgfa_flownetu/iter_*.pth')):
        assert run.poll() is None, log.read_text()
        time.sleep(0.01)
    ranks = Path(f'/proc/{run.pid}/task/{run.pid}/children').read_text().split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    assert run.wait(120) != 0
    assert not (tmp_path / 'fgfa_flownetu/final.pth').exists()

    assert_ends_well(start('train', [2, '--resume'], options, log), log, 2)
    assert 'resumed epoch' in log.read_text()
    assert (tmp_path / 'fgfa_flownetu/final.pth').exists()


def test_an_error_in_one_rank_ends_the_run(trained, generated, tmp_path):
    root, log = shutil.copytree(generated / 'ILSVRC', tmp_path / 'data'), tmp_path / 'log'
    (broken := root / 'Data/VID/val/00000001/000003.JPEG').write_text('not a picture')
    run = start('test', [trained[1], 2], {'work_dir': tmp_path, 'data_root': root}, log)
    assert run.wait(300) != 0
    assert f'Cannot read {broken}' in log.read_text()


@pytest.mark.parametrize('ranks', [2, 4])  # There are three videos.
def test_any_number_of_ranks_gives_the_scores_of_one(trained, generated, tmp_path, ranks):
    options = {'work_dir': str(tmp_path), 'data_root': str(generated / 'ILSVRC')}
    one, many, log = (tmp_path / name for name in ('one.json', 'many.json', 'log'))
    evaluate(load_config(DEMO, options | {'test_evaluator.out_file': str(one)}), trained[1])
    run = start('test', [trained[1], ranks], options | {'test_evaluator.out_file': many}, log)
    assert_ends_well(run, log, ranks)
    assert json.loads(many.read_text()) == json.loads(one.read_text())
    assert json.loads(one.read_text())['fgfa']['mAP'] > 0.5
