"""Saves a test's predictions."""

from collections.abc import Sequence
from pathlib import Path

import mmengine
import torch
from mmengine.logging import print_log
from mmengine.utils import apply_to

from mmflowu.errors import InputError
from mmflowu.evaluation.gathered_metric import GatheredMetric
from mmflowu.fileio.files import atomic_write
from mmflowu.registry import METRICS

_IDS = ('img_path', 'video', 'frame_id')


@METRICS.register_module()
class DumpPredictions(GatheredMetric):
    """Writes a list with each sample's ids and ``pred_*`` fields, as ``.pkl`` or ``.json``."""

    default_prefix = 'dump'

    def __init__(self, out_file: str) -> None:
        super().__init__()
        self.out_file = Path(out_file)
        if self.out_file.suffix not in ('.pkl', '.json'):
            raise InputError(f'Predictions are saved as .pkl or .json, not as {out_file}')

    def process(self, data_batch: object, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            record = {k: v for k, v in sample.items() if k in _IDS or k.startswith('pred_')}
            record = apply_to(record, torch.is_tensor, _to_numpy)
            if found := record.get('pred_instances'):
                found['label_names'] = [self.dataset_meta['classes'][i] for i in found['labels']]
            self.results.append(record)

    def summarise(self, records: list[dict]) -> dict:
        records.sort(key=lambda record: record['img_path'])
        content = mmengine.dump(records, file_format=self.out_file.suffix[1:])
        with atomic_write(self.out_file) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        print_log(f'Saved the predictions to {self.out_file}', 'current')
        return {}


def _to_numpy(tensor: torch.Tensor) -> object:
    return (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()
