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
from mmflowu.apis.stages import RunFolder, Stage, earlier_stages, find_folder, starting_from
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.engine import Runner
from mmflowu.engine.amp import amp_wrapper_type
from mmflowu.engine.weights import check_fit, part_of, weights_in
from mmflowu.errors import InputError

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
    resume = resume or cfg.get('resume', False)
    main = Stage('main', cfg)
    if resume is True and cfg.get('resume') and cfg.get('load_from'):  # MMEngine's way to say it.
        resume, main.cfg.load_from = cfg.load_from, None
    earlier = [] if cfg.get('load_from') else earlier_stages(cfg)

    resumes: dict[str, Resume] = {stage.name: bool(resume) for stage in [*earlier, main]}
    if isinstance(resume, str):
        writers = (s for s in earlier if not s.weights and find_folder(s).wrote(resume))
        resumes[next(writers, main).name] = resume

    parts = {stage.into: _weights_at_hand(stage, resumes[stage.name]) for stage in earlier}
    pending = [stage for stage in earlier if not parts[stage.into]]
    known = {part: source for part, source in parts.items() if source}
    if pending:
        _check(pending, starting_from(main, known), resumes)
    for stage in pending:
        known[stage.into] = str(_run(stage, resumes[stage.name], amp, checked=True))
    return _run(starting_from(main, known), resumes['main'], amp, checked=bool(pending))


def _weights_at_hand(stage: Stage, resume: Resume) -> str | None:
    if stage.weights:
        _say(f'Stage {stage.name}: using the supplied {stage.weights}')
        return stage.weights
    folder = find_folder(stage)
    if isinstance(resume, str) or not folder.is_finished():
        return None
    _say(f'Stage {stage.name}: already finished, using {folder.final}')
    return str(folder.final)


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
            check_fit(part_of(main_model, stage.into), weights, stage.cfg.filename)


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
    if isinstance(resume, str):
        if 'optimizer' not in load_checkpoint(resume):
            raise InputError(f'{resume} holds weights only. To start from them, set load_from')
        return resume
    latest = folder.latest()
    if latest is None and not folder.final.exists():
        return None
    if not folder.is_begun():
        raise InputError(
            f'{folder.path} holds a run with another config or other starting weights. Choose '
            'another work folder, or continue it under this config with --resume CHECKPOINT'
        )
    if not resume:
        raise InputError(f'{folder.path} holds an unfinished run. Add --resume, or delete it')
    return str(latest)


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
