"""Runs the demo: each model goes through ``tools/train.py`` and ``tools/test.py``."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import torch

from mmflowu.demo.datasets import write_pairs, write_stills, write_videos
from mmflowu.errors import MMFlowUError
from mmflowu.evaluation.tables import summary_tables

# Config name: (title, its earlier stages). In this order, two workers finish close together.
MODELS = {
    'single_frame': ('Single frame', ['phase1']),
    'fgfa_flownetu': ('FlowNetU-FGFA', ['flow', 'phase1']),
    'fgfa_flownets': ('FlowNetS-FGFA', ['flow', 'phase1']),
    'no_flow': ('Average, no flow', ['phase1']),
}
_COLUMNS = ('single_frame', 'no_flow', 'fgfa_flownets', 'fgfa_flownetu')


@dataclass(frozen=True)
class DataSize:
    """How much to generate. Videos are (count, length)."""

    pairs: int = 6000
    stills: int = 3000
    train_videos: tuple[int, int] = (400, 10)
    test_videos: tuple[int, int] = (100, 20)


def generate_data(folder: Path, size: DataSize) -> None:
    """Write ``ILSVRC`` and ``FlyingChairs_release``. The folder appears once it is complete."""
    partial = folder.with_name(f'.{folder.name}.partial')
    shutil.rmtree(partial, ignore_errors=True)
    write_pairs(partial / 'FlyingChairs_release', size.pairs)
    write_stills(partial / 'ILSVRC', size.stills)
    write_videos(partial / 'ILSVRC', 'train', *size.train_videos)
    write_videos(partial / 'ILSVRC', 'val', *size.test_videos)
    partial.rename(folder)


def run_demo(project: Path, work_dir: Path, seed: int) -> None:
    """Train and test all models, print the tables and write ``report.json``.

    What an earlier call finished is kept. ``project`` holds ``tools`` and ``configs``.
    """
    demo = _Demo(project, work_dir, seed)
    if not demo.data.exists():
        demo.say(f'Generating videos and flow pairs in {demo.data}')
        torch.set_num_threads(1)
        cv2.setNumThreads(1)
        generate_data(demo.data, DataSize())

    # The networks are too small to share work between threads, so each process gets one.
    pool = ThreadPoolExecutor(min(len(MODELS), os.cpu_count() or 1))
    try:
        scores = dict(zip(MODELS, pool.map(demo.train_and_test, MODELS), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)

    report = {name: scores[name] | {'data': 'generated'} for name in _COLUMNS}
    (work_dir / 'report.json').write_text(json.dumps(report, indent=2))
    print(f'\n{summary_tables({MODELS[name][0]: report[name] for name in _COLUMNS})}\n')
    print('Measured on generated videos that training did not see. These are not ImageNet figures.')
    demo.say(f'Wrote {work_dir / "report.json"}')


@dataclass(frozen=True)
class _Demo:
    project: Path
    work_dir: Path
    seed: int
    start: float = field(default_factory=time.monotonic)

    @property
    def data(self) -> Path:
        return self.work_dir / 'data'

    def say(self, message: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.start), 60)
        print(f'[{minutes:2d}:{seconds:02d}] {message}', flush=True)

    def train_and_test(self, name: str) -> dict:
        title, stages = MODELS[name]
        scores = f'{name}/scores.json'
        options = ['data_root=data/ILSVRC', f'randomness.seed={self.seed}']
        options += [f'stages.{stage}.randomness.seed={self.seed}' for stage in stages]
        if 'flow' in stages:
            options.append('stages.flow.data_root=data/FlyingChairs_release')

        self.say(f'{title}: training, see {self.work_dir / name}.log')
        self._tool('train', name, '--resume', '--cfg-options', *options)
        self._tool('test', name, '--cfg-options', *options, f'test_evaluator.out_file={scores}')
        self.say(f'{title}: trained and tested')
        return json.loads((self.work_dir / scores).read_text())['fgfa']

    def _tool(self, tool: str, name: str, *arguments: str) -> None:
        script, config = f'{self.project}/tools/{tool}.py', f'{self.project}/configs/demo/{name}.py'
        command = [sys.executable, script, config, '--work-dir', name, *arguments]
        environment = os.environ | {'OMP_NUM_THREADS': '1', 'CUDA_VISIBLE_DEVICES': ''}
        log = self.work_dir / f'{name}.log'
        with log.open('a') as file:
            status = subprocess.call(
                command, cwd=self.work_dir, env=environment, stdout=file, stderr=file
            )
        if status:
            last_line = log.read_text(errors='replace').strip().rpartition('\n')[2]
            raise MMFlowUError(f'tools/{tool}.py failed on {name}; {log} ends with: {last_line}')
