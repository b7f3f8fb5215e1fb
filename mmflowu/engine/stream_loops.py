"""Validation and testing that run each video through a :class:`VideoStream`."""

from typing import Any

from mmengine.runner import BaseLoop, TestLoop, ValLoop, autocast

from mmflowu.errors import InputError
from mmflowu.loading import unwrapped
from mmflowu.models import VideoStream
from mmflowu.models.tuning import tune
from mmflowu.registry import LOOPS


class _StreamLoop(BaseLoop):
    """Results lag behind the loader, so hooks get ``outputs`` of earlier frames, or none."""

    phase: str

    def run(self) -> dict:
        if self.dataloader.dataset.test_mode is not True:
            raise InputError(f'{self.phase}_dataloader.dataset needs test_mode=True')
        self._stream = VideoStream(unwrapped(self.runner.model))
        return super().run()

    def run_iter(self, idx: int, data_batch: Any) -> None:
        context = dict(batch_idx=idx, data_batch=data_batch)
        self.runner.call_hook(f'before_{self.phase}_iter', **context)
        with autocast(enabled=self.fp16):
            outputs = self._stream.push(data_batch['inputs'], data_batch['data_samples'])
            if idx == len(self.dataloader) - 1:
                outputs += self._stream.flush()
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(f'after_{self.phase}_iter', **context, outputs=outputs)


@LOOPS.register_module()
class StreamValLoop(_StreamLoop, ValLoop):
    """The ``val_cfg`` of :class:`FGFA`."""

    phase = 'val'


@LOOPS.register_module()
class StreamTestLoop(_StreamLoop, TestLoop):
    """The ``test_cfg`` of :class:`FGFA`. It first hands the model and ``tuning`` to ``tune``."""

    phase = 'test'

    def __init__(self, *args: Any, tuning: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.tuning = tuning

    def run(self) -> dict:
        tune(unwrapped(self.runner.model), self.tuning)
        return super().run()
