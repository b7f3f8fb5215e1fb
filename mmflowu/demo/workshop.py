"""A folder with the generated data, in which models go through the training and testing tools."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2
import torch

from mmflowu.compat.configs import read_config
from mmflowu.demo.datasets import DataSize, generate_data
from mmflowu.errors import MMFlowUError

Job = TypeVar('Job')
Result = TypeVar('Result')
_OPTIONS = ('--cfg-options', 'data_root=data/ILSVRC')
_READING = threading.Lock()  # MMEngine's config reader is not meant for threads.


@dataclass(frozen=True)
class Workshop:
    """What an earlier call finished is kept.

    Attributes:
        project: Holds ``tools`` and ``configs``.
        work_dir: Holds the data, and a folder and a log for each run.
        jobs: How many processes run at once. By default, one for each core.
    """

    project: Path
    work_dir: Path
    jobs: int | None = None
    start: float = field(default_factory=time.monotonic)

    def say(self, message: str) -> None:
        """Print a line, after the time so far."""
        minutes, seconds = divmod(round(time.monotonic() - self.start), 60)
        print(f'[{minutes:2d}:{seconds:02d}] {message}', flush=True)

    def prepare(self) -> None:
        """Generate the data, if it is not there."""
        if not (data := self.work_dir / 'data').exists():
            self.say(f'Generating videos and flow pairs in {data}')
            torch.set_num_threads(1)
            cv2.setNumThreads(1)
            generate_data(data, DataSize())

    def each(self, function: Callable[[Job], Result], jobs: Collection[Job]) -> list[Result]:
        """Do jobs side by side. The networks are too small to share work between threads."""
        pool = ThreadPoolExecutor(self.jobs or os.cpu_count())
        try:
            return list(pool.map(function, jobs))
        finally:
            pool.shutdown(cancel_futures=True)

    def train(self, config: str, run: str, seed: int, stage_seed: int) -> None:
        """Train ``configs/<config>.py`` in the folder ``run``, after its earlier stages."""
        with _READING:
            stages = read_config(self.project / f'configs/{config}.py').stages
        options = [f'randomness.seed={seed}']
        options += [
            f'stages.{name}.randomness.seed={stage_seed}' for name in stages if stages[name]
        ]
        if stages.flow:
            options.append('stages.flow.data_root=data/FlyingChairs_release')
        self._tool('train', config, run, '--resume', *_OPTIONS, *options)

    def test(self, config: str, run: str, *options: str) -> None:
        """Test the weights in the folder ``run`` with a config and more ``--cfg-options``."""
        self._tool('test', config, run, *_OPTIONS, *options)

    def _tool(self, tool: str, config: str, run: str, *arguments: str) -> None:
        script, config = f'{self.project}/tools/{tool}.py', f'{self.project}/configs/{config}.py'
        command = [sys.executable, script, config, '--work-dir', run, *arguments]
        environment = os.environ | {'OMP_NUM_THREADS': '1', 'CUDA_VISIBLE_DEVICES': ''}
        log = self.work_dir / f'{run}.log'
        with log.open('a') as file:
            status = subprocess.call(
                command, cwd=self.work_dir, env=environment, stdout=file, stderr=file
            )
        if status:
            last_line = log.read_text(errors='replace').strip().rpartition('\n')[2]
            raise MMFlowUError(f'tools/{tool}.py failed on {run}; {log} ends with: {last_line}')
