"""The training loop of every stage."""

from collections.abc import Iterator
from typing import Any

import torch
from mmengine.dataset import BaseDataset
from mmengine.runner import IterBasedTrainLoop, Runner

from mmflowu.datasets.clips import ClipDataset
from mmflowu.engine.draws import Draws, Positions, reseed
from mmflowu.errors import DivergedError, InputError
from mmflowu.loading import unwrapped
from mmflowu.models.tuning import folded_norms
from mmflowu.registry import DATASETS, LOOPS


def split_batch(global_batch_size: int, world_size: int, limit: int) -> tuple[int, int]:
    """Return the largest batch within ``limit`` for a process, and how many make an iteration."""
    if min(global_batch_size, limit) < 1:
        raise InputError('global_batch_size and batch_size must be 1 or more')
    share, rest = divmod(global_batch_size, world_size)
    if rest:
        raise InputError(
            f'{world_size} processes cannot share a batch of {global_batch_size} equally. Use a '
            'number that divides it, or change train_cfg.global_batch_size'
        )
    batch_size = max(size for size in range(1, min(share, limit) + 1) if share % size == 0)
    return batch_size, share // batch_size


def leaf_datasets(dataset: Any) -> Iterator[BaseDataset]:
    """Yield the data sets inside MMEngine's wrappers."""
    if hasattr(dataset, 'datasets'):
        for part in dataset.datasets:
            yield from leaf_datasets(part)
    elif hasattr(dataset, 'dataset'):
        yield from leaf_datasets(dataset.dataset)
    else:
        yield dataset


@LOOPS.register_module()
class TrainLoop(IterBasedTrainLoop):
    """Counts optimiser steps of a fixed global batch, and resumes without reading past samples.

    Args:
        runner: The runner.
        dataloader: Its ``batch_size`` is the most that a process takes at once; gradients are
            accumulated to reach the global batch. It takes no sampler.
        global_batch_size: The number of samples in an optimiser step, over all processes.
        **kwargs: Those of MMEngine's ``IterBasedTrainLoop``.
    """

    def __init__(
        self, runner: Runner, dataloader: dict, global_batch_size: int, **kwargs: Any
    ) -> None:
        if dataloader.get('sampler') or dataloader.get('batch_sampler'):
            raise InputError('mmflowu.TrainLoop orders the samples itself; remove the sampler')
        self.global_batch_size = global_batch_size
        batch_size, self.passes = split_batch(
            global_batch_size, runner.world_size, dataloader['batch_size']
        )
        runner.logger.info(
            f'Global batch {global_batch_size} = {runner.world_size} process(es) x '
            f'{self.passes} pass(es) x {batch_size} sample(s)'
        )

        dataset = DATASETS.build(dataloader['dataset'])
        model = unwrapped(runner.model)
        for part in leaf_datasets(dataset):
            if isinstance(part, ClipDataset):
                part.window = getattr(model, 'window', (0, 0))
        loader = dict(
            dataloader,
            dataset=Draws(dataset, runner.seed),
            sampler=Positions(),
            batch_size=batch_size,
            # MMEngine starts a first, empty pass at once; its workers must not outlive it.
            persistent_workers=False,
        )
        super().__init__(runner, loader, **kwargs)
        del self.dataloader_iterator

    def run(self) -> torch.nn.Module:
        runner = self.runner
        first, end = (step * self.global_batch_size for step in (self._iter, self._max_iters))
        self.dataloader.sampler.span = range(first + runner.rank, end, runner.world_size)
        self.dataloader.dataset.seed = runner.seed  # Resuming restores the checkpoint's.
        runner.optim_wrapper.initialize_count_status(
            runner.model, self._iter * self.passes, self._max_iters * self.passes
        )
        batches = iter(self.dataloader)

        runner.call_hook('before_train')
        runner.call_hook('before_train_epoch')
        runner.model.train()
        with folded_norms(runner.model):
            while self._iter < self._max_iters and not self.stop_training:
                self.run_iter([next(batches) for _ in range(self.passes)])
                self._decide_current_val_interval()
                due = self._iter % self.val_interval == 0 or self._iter == self._max_iters
                if due and runner.val_loop is not None and self._iter >= self.val_begin:
                    runner.val_loop.run()
                    runner.model.train()
        runner.call_hook('after_train_epoch')
        runner.call_hook('after_train')
        return runner.model

    def run_iter(self, batches: list[dict]) -> None:
        runner = self.runner
        reseed(runner.seed, self._iter, runner.rank + 1)
        context = dict(batch_idx=self._iter, data_batch=batches[0])
        runner.call_hook('before_train_iter', **context)
        logs = [runner.model.train_step(batch, runner.optim_wrapper) for batch in batches]
        outputs = {
            name: torch.stack([log[name] for log in logs]).detach().mean() for name in logs[0]
        }
        if not outputs['loss'].isfinite():
            culprits = ', '.join(name for name, value in outputs.items() if not value.isfinite())
            raise DivergedError(
                f'The loss is not finite at iteration {self._iter + 1} ({culprits}). The saved '
                'checkpoints are untouched; try a lower learning rate, or full precision'
            )
        runner.call_hook('after_train_iter', **context, outputs=outputs)
        self._iter += 1
