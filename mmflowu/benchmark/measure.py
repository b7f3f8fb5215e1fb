"""Measures one side of the comparison. It runs in a process of its own, for packages and memory."""

import json
import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from mmengine.optim import build_optim_wrapper
from mmengine.structures import InstanceData
from torch import Tensor

from mmflowu.benchmark.contender import Contender
from mmflowu.benchmark.footage import generated_frames
from mmflowu.engine.amp import amp_wrapper_type
from mmflowu.fileio.checkpoint import read_checkpoint, write_checkpoint
from mmflowu.models.tuning import folded_norms, tune

TURN_OVER = 'The turn is over'


@dataclass(frozen=True)
class Job:
    """One measurement.

    Attributes:
        side: 'mmtrack', 'default' or 'fast'.
        task: 'weights' saves MMTracking's. 'detect' and 'train' are timed with them. Training
            waits for a line of input before each step, and prints ``TURN_OVER`` after it.
        folder: Holds the weights, and gets the result.
        config: mmflowu's config.
        device: Where.
        tuning: Of mmflowu's model.
        size: The frames' (height, width).
        rounds: How many frames or steps are timed.
    """

    side: str
    task: str
    folder: str
    config: str
    device: str
    tuning: str | None
    size: tuple[int, int]
    rounds: int

    @property
    def result_file(self) -> Path:
        return Path(self.folder, f'{self.side}.json')


def measure(job: Job) -> dict[str, Any]:
    """Do a job. Times are medians in milliseconds."""
    torch.manual_seed(0)
    side, weights = _build(job), Path(job.folder, 'weights.pth')
    if job.task == 'weights':
        side.calibrate(*_frames(job.size, 2))
        write_checkpoint(weights, {'state_dict': side.model.state_dict()})
        return {}
    side.model.load_state_dict(read_checkpoint(weights)['state_dict'])
    side.model.to(job.device)
    return _time_detection(side, job) if job.task == 'detect' else _time_training(side, job)


def _build(job: Job) -> Any:
    # Only the processes of one side can import MMTracking.
    if job.side == 'mmtrack':
        from mmflowu.compat.mmtrack_peer import Peer

        return Peer()
    return Contender(Path(job.config), fast=job.side == 'fast')


def _frames(size: tuple[int, int], count: int) -> list[Tensor]:
    images = generated_frames(size[::-1], count)
    return [torch.from_numpy(image).permute(2, 0, 1).contiguous() for image in images]


def _now(device: str) -> float:
    if device.startswith('cuda'):
        torch.cuda.synchronize(device)
    return 1000 * time.perf_counter()


def _time_detection(side: Any, job: Job) -> dict[str, Any]:
    model, detector = side.model, side.model.detector
    if job.side != 'mmtrack':
        tune(model, job.tuning)
    results = side.detect(_frames(job.size, 33 + 2 * job.rounds))
    start = _now(job.device)
    first = next(results)
    warm_up = _now(job.device) - start
    if job.side == 'fast':  # Its window is short until 15 frames have passed.
        list(islice(results, model.window[0] - 1))

    def next_frame() -> float:
        start = _now(job.device)
        next(results)
        return _now(job.device) - start

    frame_ms = statistics.median(next_frame() for _ in range(job.rounds))

    # Stages are timed apart, as waiting for a GPU after each slows the whole.
    stages: dict[str, float] = defaultdict(float)
    outputs = {}

    def timed(stage: str, function: Callable, *args: Any, **kwargs: Any) -> Any:
        start = _now(job.device)
        outputs[stage] = function(*args, **kwargs)
        stages[stage] += _now(job.device) - start
        return outputs[stage]

    for stage, owner, name in (
        ('backbone', detector, 'extract_feat'),
        ('flow', model.motion, 'forward'),
        ('proposals', detector.rpn_head, 'predict'),
        ('boxes', detector.roi_head, 'predict'),
    ):
        setattr(owner, name, partial(timed, stage, getattr(owner, name)))
    peak = _peak_megabytes(job.device)
    stages['aggregation and the rest'] = next_frame() - sum(stages.values())
    return {
        'frame_ms': frame_ms,
        'stage_ms': stages,
        'warm_up_ms': warm_up,
        'peak_mb': peak,
        'proposals': len(outputs['proposals'][0]),
        'detections': len(outputs['boxes'][0]),
        'best_scores': first.scores.sort(descending=True)[0][:10].tolist(),
    }


def _time_training(side: Any, job: Job) -> dict[str, Any]:
    model, clip = side.model.train(), _frames(job.size, 3)
    config = dict(type='OptimWrapper', optimizer=dict(type='SGD', lr=1e-6, momentum=0.9))
    if job.side != 'mmtrack' and job.tuning in ('half', 'compile'):
        config['type'] = amp_wrapper_type()
    optimizer = build_optim_wrapper(model, config)
    box = torch.tensor([[0.2, 0.2, 0.6, 0.7]]) * torch.tensor(job.size[::-1] * 2)

    def step() -> float:
        batch = side.training_batch(clip, InstanceData(bboxes=box, labels=torch.tensor([0])))
        input()
        start = _now(job.device)
        model.train_step(batch, optimizer)
        taken = _now(job.device) - start
        print(TURN_OVER, flush=True)
        return taken

    with nullcontext() if job.side == 'mmtrack' else folded_norms(model):
        step()
        return {'step_ms': statistics.median(step() for _ in range(job.rounds))}


def _peak_megabytes(device: str) -> float:
    if device.startswith('cuda'):
        return torch.cuda.max_memory_allocated(device) / 2**20
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (20 if sys.platform == 'darwin' else 10)


if __name__ == '__main__':
    _job = Job(**json.loads(sys.argv[1]))
    _job.result_file.write_text(json.dumps(measure(_job)))
