"""Periodic checkpoints."""

import re
from pathlib import Path
from typing import Any

from mmengine import hooks
from mmengine.dist import is_main_process
from mmengine.runner import Runner

from mmflowu.registry import HOOKS


def saved_checkpoints(work_dir: Path) -> dict[int, Path]:
    """Return a run's periodic checkpoints by iteration, oldest first."""
    matches = (re.fullmatch(r'iter_(\d+)\.pth', path.name) for path in work_dir.glob('*.pth'))
    return dict(sorted((int(match[1]), work_dir / match[0]) for match in matches if match))


@HOOKS.register_module()
class CheckpointHook(hooks.CheckpointHook):
    """Saves ``iter_N.pth`` in the work folder, and only then removes an old one.

    MMEngine's hook removes first, so a kill or a failed save can leave none.
    """

    def __init__(self, interval: int, max_keep_ckpts: int = 2, **kwargs: Any) -> None:
        super().__init__(interval, by_epoch=False, out_dir=None, filename_tmpl=None, **kwargs)
        self.keep = max_keep_ckpts

    def _save_checkpoint(self, runner: Runner) -> None:
        super()._save_checkpoint(runner)
        if self.keep > 0 and is_main_process():
            saved = saved_checkpoints(Path(self.out_dir))
            for step in [step for step in saved if step <= runner.iter + 1][: -self.keep]:
                saved[step].unlink()
