"""MMEngine's Runner, with strict loading and safe saving."""

import logging
from pathlib import Path
from typing import Any

import mmengine.runner
from mmengine.device import get_device
from mmengine.dist import master_only
from mmengine.model import MMDistributedDataParallel
from mmengine.optim import OptimWrapper
from mmengine.visualization import Visualizer
from torch import nn

from mmflowu import __version__
from mmflowu.compat.checkpoints import load_checkpoint, use_safe_checkpoint_loader
from mmflowu.engine.train_loop import TrainLoop
from mmflowu.errors import DivergedError
from mmflowu.fileio.checkpoint import FORMAT_VERSION, write_checkpoint
from mmflowu.loading import check_start, digest, load_part, non_finite, unwrapped
from mmflowu.models import FlowModel


class Runner(mmengine.runner.Runner):
    """Builds from an ordinary config, and reads three more keys of it.

    - ``load_parts`` maps parts of the model to the checkpoints that they start from.
    - ``fingerprint`` is saved in every checkpoint, and says which run wrote it.
    - ``vis_backends`` is handed to the visualizer.
    """

    @property
    def bare_model(self) -> nn.Module:
        """The model without its distributed wrapper."""
        return unwrapped(self.model)

    def load_checkpoint(self, filename: str, map_location: Any = 'cpu') -> dict:
        """Load the whole model. Any missing, spare or misshapen weight is an error."""
        checkpoint = load_checkpoint(filename, map_location)
        self.call_hook('after_load_checkpoint', checkpoint=checkpoint)
        # A flow network's own checkpoint has no 'motion.' before its names.
        part = 'motion' if isinstance(self.bare_model, FlowModel) else ''
        load_part(self.bare_model, part, checkpoint, filename)
        self._has_loaded = True
        self.logger.info(f'Loaded {filename}')
        return checkpoint

    @master_only
    def save_checkpoint(
        self,
        out_dir: str,
        filename: str,
        file_client_args: object = None,
        save_optimizer: bool = True,
        save_param_scheduler: bool = True,
        meta: dict | None = None,
        **_: object,
    ) -> None:
        """Save MMEngine's layout as plain data, whole or not at all, and never with a NaN."""
        weights = {name: value.cpu() for name, value in self.bare_model.state_dict().items()}
        if broken := non_finite(weights):
            raise DivergedError(
                f'{broken[0]} is not finite, so {filename} was not saved. The earlier checkpoints '
                'are untouched; try a lower learning rate, or full precision'
            )
        meta = {
            'epoch': self.epoch,
            'iter': self.iter,
            **(meta or {}),
            'seed': self.seed,
            'cfg': self.cfg.pretty_text,
            'dataset_meta': self.train_dataloader.dataset.metainfo,
            'mmflowu': {
                'format': FORMAT_VERSION,
                'version': __version__,
                'config': Path(self.cfg.filename or '').stem,
                'fingerprint': self.cfg.get('fingerprint'),
            },
        }
        checkpoint: dict[str, Any] = {'meta': meta, 'state_dict': weights}
        if save_optimizer:
            checkpoint['optimizer'] = self.optim_wrapper.state_dict()
            # Of the message hub, resuming needs only the record of the best checkpoint.
            best = {k: v for k, v in self.message_hub.runtime_info.items() if k.startswith('best_')}
            checkpoint['message_hub'] = dict(log_scalars={}, runtime_info=best, resumed_keys={})
        if save_param_scheduler and self.param_schedulers:
            checkpoint['param_schedulers'] = [s.state_dict() for s in self.param_schedulers]
        self.call_hook('before_save_checkpoint', checkpoint=checkpoint)
        write_checkpoint(Path(out_dir, filename), checkpoint)

    def _init_model_weights(self) -> None:
        if self._load_from is not None:
            return  # Everything is about to be overwritten, so nothing need be downloaded.
        use_safe_checkpoint_loader()
        super()._init_model_weights()
        for part, source in self.cfg.get('load_parts', {}).items():
            load_part(self.bare_model, part, load_checkpoint(source), source, check_start)
            arrived = digest(self.bare_model.get_submodule(part).state_dict())
            self.logger.info(f'Loaded {part} from {source} (digest {arrived[:12]})')

    def build_visualizer(self, visualizer: dict | None = None) -> Visualizer:
        backends = self.cfg.get('vis_backends', [{'type': 'LocalVisBackend'}])
        config = {'type': 'Visualizer', 'vis_backends': backends, **(visualizer or {})}
        # Visualizers are shared by name, and each stage must write to its own folder.
        return super().build_visualizer(config | {'name': self._log_dir})

    def build_optim_wrapper(self, optim_wrapper: Any) -> OptimWrapper:
        if isinstance(optim_wrapper, dict) and isinstance(self.train_loop, TrainLoop):
            optim_wrapper = {**optim_wrapper, 'accumulative_counts': self.train_loop.passes}
        return super().build_optim_wrapper(optim_wrapper)

    def scale_lr(self, optim_wrapper: OptimWrapper, auto_scale_lr: dict | None = None) -> None:
        """Scale by the global batch, which does not change with the number of processes."""
        if auto_scale_lr and auto_scale_lr.get('enable'):
            ratio = self.train_loop.global_batch_size / auto_scale_lr['base_batch_size']
            self.logger.info(f'Scaling the learning rate by {ratio}')
            for group in optim_wrapper.param_groups:
                group['lr'] *= ratio

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not any(parameter.requires_grad for parameter in model.parameters()):
            return model.to(get_device())  # There is nothing to keep in step.
        if self.distributed and get_device() == 'cpu':  # MMEngine always names a GPU.
            return MMDistributedDataParallel(module=model, broadcast_buffers=False)
        return super().wrap_model(model_wrapper_cfg, model)

    def close(self) -> None:
        """Release the log files and the visualizer's writers."""
        self.visualizer.close()
        for handler in list(self.logger.handlers):
            if isinstance(handler, logging.FileHandler):
                self.logger.removeHandler(handler)  # MMEngine would still write to its stream.
                handler.close()
