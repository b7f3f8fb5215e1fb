"""The accuracy of optical flow and of its uncertainty, as an MMEngine metric."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import print_log

from mmflowu.errors import InputError
from mmflowu.evaluation.flow_quality import PROBABILITIES, gaussian_fit, sparsification
from mmflowu.evaluation.gathered_metric import GatheredMetric, beside_log
from mmflowu.registry import METRICS
from mmflowu.visualization.curves import plot_calibration, plot_sparsification


@METRICS.register_module()
class FlowMetric(GatheredMetric):
    """Scores each pair on its pixels with ground truth, and averages over the pairs.

    - ``EPE``: the mean endpoint error, in pixels.
    - ``AUC``: the area under the sparsification curve, by ``var_x + var_y``. Lower is better.
    - ``oracle_AUC``: the same by the true error. ``AUSE`` is the difference.
    - ``NLL``, and ``coverage_90``: the share of the true vectors in the 90% region.

    Those that the estimator gives no basis for are left out.

    Args:
        plot_dir: Where the plots go; by default, beside the log.
        collect_device: See MMEngine's ``BaseMetric``.
        prefix: Likewise.
    """

    default_prefix = 'flow'

    def __init__(
        self, plot_dir: str | None = None, collect_device: str = 'cpu', prefix: str | None = None
    ) -> None:
        super().__init__(collect_device, prefix)
        self.plot_dir = plot_dir

    def process(self, data_batch: object, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            known = sample['gt_flow'].isfinite().all(0)
            if not known.any():
                raise InputError(f'The ground truth of {sample["img_path"]} has no known flow')
            difference = (sample['pred_flow'] - sample['gt_flow'])[:, known].cpu().numpy()
            errors = np.hypot(*difference)
            record: dict[str, Any] = {'EPE': errors.mean(dtype=float)}
            if 'pred_cov' in sample:
                cov = sample['pred_cov'][..., known].cpu().numpy()
                record['curve'] = sparsification(errors, cov[0, 0] + cov[1, 1])
                record['oracle'] = sparsification(errors, errors)
                if sample.get('is_calibrated', True):
                    record['NLL'], record['coverage'] = gaussian_fit(difference, cov)
            self.results.append(record)

    def summarise(self, records: list[dict]) -> dict[str, float]:
        mean = {key: np.mean([record[key] for record in records], axis=0) for key in records[0]}
        metrics = {'EPE': mean['EPE']}
        if 'curve' in mean:
            auc, oracle_auc = mean['curve'].mean(), mean['oracle'].mean()
            metrics.update(AUC=auc, oracle_AUC=oracle_auc, AUSE=auc - oracle_auc)
            self._plot(mean)
        if 'coverage' in mean:
            coverage = np.interp(0.9, PROBABILITIES, mean['coverage'])
            metrics.update(NLL=mean['NLL'], coverage_90=coverage)
        return {name: float(value) for name, value in metrics.items()}

    def _plot(self, mean: dict[str, np.ndarray]) -> None:
        folder = Path(self.plot_dir) if self.plot_dir else beside_log('')
        if folder is None:
            return
        folder.mkdir(parents=True, exist_ok=True)
        plot_sparsification(mean['curve'], mean['oracle'], folder / 'sparsification.png')
        if 'coverage' in mean:
            plot_calibration(mean['coverage'], folder / 'calibration.png')
        print_log(f'Saved the plots in {folder}', 'current')
