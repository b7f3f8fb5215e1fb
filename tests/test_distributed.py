"""dist_train.sh and dist_test.sh, with real processes on the CPU."""

import json
import os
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


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def start(tool, arguments, options, log, **variables):
    variables = dict(PYTHON=sys.executable, CUDA_VISIBLE_DEVICES='', PORT=free_port()) | variables
    overrides = [f'{key}={value}' for key, value in options.items()]
    command = [PROJECT / f'tools/dist_{tool}.sh', DEMO, *arguments, '--cfg-options', *overrides]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with log.open('w') as file:
        return subprocess.Popen(list(map(str, command)), env=environment, stdout=file, stderr=file)


def test_two_nodes_train_every_stage(tiny, tiny_options, tmp_path):
    shared = dict(NNODES=2, PORT=free_port())
    logs = [tmp_path / f'{rank}.log' for rank in (0, 1)]
    options = tiny_options('fgfa_flownetu')
    nodes = [start('train', [1], options, logs[rank], NODE_RANK=rank, **shared) for rank in (0, 1)]
    assert [node.wait(600) for node in nodes] == [0, 0], logs[0].read_text() + logs[1].read_text()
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

    assert start('train', [2, '--resume'], options, log).wait(600) == 0, log.read_text()
    assert 'resumed epoch' in log.read_text()
    assert (tmp_path / 'fgfa_flownetu/final.pth').exists()


@pytest.mark.parametrize('ranks', [2, 4])  # There are three videos.
def test_any_number_of_ranks_gives_the_scores_of_one(trained, generated, tmp_path, ranks):
    options = {'work_dir': str(tmp_path), 'data_root': str(generated / 'ILSVRC')}
    one, many, log = (tmp_path / name for name in ('one.json', 'many.json', 'log'))
    evaluate(load_config(DEMO, options | {'test_evaluator.out_file': str(one)}), trained[1])
    run = start('test', [trained[1], ranks], options | {'test_evaluator.out_file': many}, log)
    assert run.wait(600) == 0, log.read_text()
    assert json.loads(many.read_text()) == json.loads(one.read_text())
    assert json.loads(one.read_text())['fgfa']['mAP'] > 0.5
