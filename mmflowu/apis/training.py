"""Trains a config's earlier stages, and then the config itself."""

import copy
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process
from mmengine.logging import print_log

from mmflowu.apis.checks import check_stage
from mmflowu.apis.processes import join_processes, on_main_process
from mmflowu.apis.stages import RunFolder, Stage, earlier_stages, find_folder, origin, starting_from
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.engine import Runner
from mmflowu.engine.amp import amp_wrapper_type
from mmflowu.errors import InputError
from mmflowu.loading import check_start, part_of, weights_in

Resume = bool | str


def train(cfg: Config, resume: Resume = False, amp: bool = False) -> Path:
    """Train every stage that is neither supplied nor finished. Return the final weights' path.

    Args:
        cfg: From :func:`load_config`.
        resume: True continues each stage from its newest checkpoint. A path continues the stage
            that wrote that checkpoint, or failing that the main one.
        amp: Train in mixed precision.
    """
    join_processes(cfg)
    cfg = copy.deepcopy(cfg)
    if cfg.get('resume') and not isinstance(resume, str):  # MMEngine's own way to ask.
        resume = cfg.pop('load_from', None) or True
    main = Stage('main', cfg)
    earlier = [] if cfg.get('load_from') else earlier_stages(cfg)
    resumes = _assign(resume, earlier)

    known = on_main_process(lambda: _weights_at_hand(earlier, resumes))
    # A checkpoint of the main model already holds all that the earlier stages would give.
    pending = (
        [] if isinstance(resumes['main'], str) else [s for s in earlier if s.into not in known]
    )
    if pending:
        _check(pending, starting_from(main, known), resumes)
    for stage in pending:
        known[stage.into] = str(_run(stage, resumes[stage.name], amp, checked=True))
    return _run(starting_from(main, known), resumes['main'], amp, checked=bool(pending))


def _assign(resume: Resume, earlier: list[Stage]) -> dict[str, Resume]:
    """Return how each stage resumes. A checkpoint goes to the stage whose config wrote it."""
    resumes: dict[str, Resume] = dict.fromkeys([*(s.name for s in earlier), 'main'], bool(resume))
    if isinstance(resume, str):
        names = {Path(stage.cfg.filename).stem: stage.name for stage in earlier}
        resumes[names.get(origin(resume).get('config', ''), 'main')] = resume
    return resumes


def _weights_at_hand(earlier: list[Stage], resumes: dict[str, Resume]) -> dict[str, str]:
    """Return the checkpoints of the stages that need no training, by part."""
    known = {}
    for stage in earlier:
        if stage.weights:
            known[stage.into] = str(stage.weights)
            _say(f'Stage {stage.name}: using the supplied {stage.weights}')
        elif not isinstance(resumes[stage.name], str):
            with _blaming(stage):
                folder = find_folder(stage)
                if folder.is_finished():
                    known[stage.into] = str(folder.final)
                    _say(f'Stage {stage.name}: already finished, using {folder.final}')
    return known


def _check(pending: list[Stage], main: Stage, resumes: dict[str, Resume]) -> None:
    """Check all that lies ahead, including that each stage's weights will fit the main model."""
    _say(f'Checking the stages {", ".join(stage.name for stage in [*pending, main])}')
    main_folder = RunFolder(Path(main.cfg.work_dir), '')
    with _blaming(main):
        # Whatever is there cannot be this run, whose starting weights do not exist yet.
        _starting_point(main_folder, resumes['main'])
        main_model = check_stage(main, fresh=True)
    for stage in pending:
        with _blaming(stage):
            start = _starting_point(find_folder(stage), resumes[stage.name])
            model = check_stage(stage, fresh=start is None)
            weights = weights_in(model.state_dict(), stage.into)
            check_start(part_of(main_model, stage.into), weights, stage.cfg.filename)


def _run(stage: Stage, resume: Resume, amp: bool, checked: bool) -> Path:
    with _blaming(stage):
        folder = on_main_process(lambda: find_folder(stage))
        with _exclusive(folder.path):
            if not isinstance(resume, str) and on_main_process(folder.is_finished):
                _say(f'Stage {stage.name}: already finished, using {folder.final}')
                return folder.final
            start = on_main_process(lambda: _starting_point(folder, resume))
            if not checked:
                check_stage(stage, fresh=start is None)
            _say(f'Stage {stage.name}: training in {folder.path}')
            _train(stage.cfg, folder, start, amp)
    gc.collect()  # A runner is full of cycles, and would hold its GPU memory in the next stage.
    return folder.final


def _train(cfg: Config, folder: RunFolder, start: str | None, amp: bool) -> None:
    cfg = copy.deepcopy(cfg)
    cfg.update(work_dir=str(folder.path), fingerprint=folder.fingerprint, resume=start is not None)
    cfg.load_from = start or cfg.get('load_from')
    if amp:
        cfg.optim_wrapper.type = amp_wrapper_type()
    runner = Runner.from_cfg(cfg)
    try:
        runner.train()
        runner.save_checkpoint(
            str(folder.path), folder.final.name, save_optimizer=False, save_param_scheduler=False
        )
        barrier()
    finally:
        runner.close()


def _starting_point(folder: RunFolder, resume: Resume) -> str | None:
    """Return the checkpoint to resume from, if any. Refuse to write over a run unasked."""
    latest = folder.latest()
    named_here = isinstance(resume, str) and Path(resume).parent.resolve() == folder.path.resolve()
    if (latest or folder.final.exists()) and not (named_here or folder.is_begun()):
        raise InputError(
            f'{folder.path} holds a run with another config or other starting weights. Choose '
            'another work folder, or give one of its checkpoints to --resume'
        )
    if isinstance(resume, str):
        if 'optimizer' not in load_checkpoint(resume):
            raise InputError(f'{resume} holds weights only. To start from them, set load_from')
        return resume
    if latest and not resume:
        raise InputError(f'{folder.path} holds an unfinished run. Add --resume, or delete it')
    return str(latest) if latest else None


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    """Let one run at a time use a folder. The next waits, and may then find its stage finished."""
    if not is_main_process():
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / '.lock')
    try:
        lock.acquire(timeout=0)
    except Timeout:
        _say(f'Waiting for the run that is using {folder}')
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _blaming(stage: Stage) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'Stage {stage.name}: {error}') from error


def _say(message: str) -> None:
    print_log(message, 'current')
