"""Times video detection and its training beside MMTracking's FGFA, with the same weights."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from mmflowu.benchmark.measure import TURN_OVER, Job
from mmflowu.errors import MMFlowUError
from mmflowu.evaluation.tables import markdown_table

_SIDES = {'mmtrack': 'MMTracking', 'default': 'Default', 'fast': 'Fast mode'}
_SCORE_TOLERANCE = 0.02  # Wide enough for half precision.


class _Process:
    """A job at work in a process of its own."""

    def __init__(self, job: Job, mmtrack: Path) -> None:
        print(f'{_SIDES[job.side]}: {job.task}', flush=True)
        paths = [str(mmtrack)] * (job.side == 'mmtrack') + [os.environ.get('PYTHONPATH', '')]
        self._job, self._log = job, ''
        self._process: Any = subprocess.Popen(
            [sys.executable, '-m', Job.__module__, json.dumps(asdict(job))],
            env=os.environ | {'PYTHONPATH': os.pathsep.join(filter(None, paths))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def take_turn(self) -> None:
        """Let it train one step, and wait for that."""
        with suppress(BrokenPipeError):  # `result` says why it ended.
            print(file=self._process.stdin, flush=True)
        self._log += ''.join(takewhile(lambda line: TURN_OVER not in line, self._process.stdout))

    def result(self) -> dict[str, Any]:
        """Wait for its figures."""
        self._log += self._process.communicate()[0]
        if self._process.returncode:
            raise MMFlowUError(f'{_SIDES[self._job.side]} failed:\n{self._log}')
        return json.loads(self._job.result_file.read_text())


def time_video(
    mmtrack: Path, config: Path, device: str, tuning: str | None, size: tuple[int, int], rounds: int
) -> dict[str, Any]:
    """Return each side's figures and the ``speedup`` ratios. Fail if the sides disagree.

    ``mmtrack`` is a folder of packages that holds MMTracking. See :class:`Job` for the rest.
    """
    with tempfile.TemporaryDirectory() as folder:

        def start(side: str, task: str) -> _Process:
            job = Job(side, task, folder, str(config), device, tuning, size, rounds)
            return _Process(job, mmtrack)

        start('mmtrack', 'weights').result()
        sides = {side: start(side, 'detect').result() for side in _SIDES}
        peer, ours = sides['mmtrack'], sides['default']
        difference = np.abs(np.subtract(ours['best_scores'], peer['best_scores'])).max()
        if not difference <= _SCORE_TOLERANCE:
            raise MMFlowUError(
                f"The best scores differ from MMTracking's by up to {difference:.3g}"
            )
        # They differ by less than a machine drifts in minutes, so they take turns.
        trainers = {side: start(side, 'train') for side in ('mmtrack', 'default')}
        for trainer in [*trainers.values()] * (1 + rounds):
            trainer.take_turn()
        for side, trainer in trainers.items():
            sides[side] |= trainer.result()

    speedup = {side: peer['frame_ms'] / sides[side]['frame_ms'] for side in ('default', 'fast')}
    speedup['train'] = peer['step_ms'] / ours['step_ms']
    return {'speedup': speedup, 'score_difference': difference, 'device': device, 'sides': sides}


def video_table(report: dict[str, Any]) -> str:
    """Lay out the result of :func:`time_video`."""
    sides, speedup = report['sides'].values(), report['speedup']
    titles = {
        'frame_ms': 'A frame, ms',
        'warm_up_ms': 'Until the first result, ms',
        'peak_mb': 'Peak memory, MB',
        'proposals': 'Proposals',
        'detections': 'Detections',
        'step_ms': 'A training step, ms',
    }
    rows = [
        [title, *(f'{side[key]:,.0f}' if key in side else '-' for side in sides)]
        for key, title in titles.items()
    ]
    stages = [
        [f'of which {stage}', *(f'{side["stage_ms"][stage]:,.1f}' for side in sides)]
        for stage in report['sides']['default']['stage_ms']
    ]
    ratios = [
        ['Speed-up', '', f'{speedup["default"]:.2f}x', f'{speedup["fast"]:.2f}x'],
        ['Speed-up in training', '', f'{speedup["train"]:.2f}x', '-'],
    ]
    table = markdown_table([['', *_SIDES.values()], rows[0], *stages, *rows[1:], *ratios])
    return f'{table}\n\nThe ten best scores agree to {report["score_difference"]:.1e}.'
