"""The accuracy of optical flow, as an MMEngine metric."""

from collections.abc import Sequence
from statistics import fmean

from mmflowu.evaluation.gathered_metric import GatheredMetric
from mmflowu.registry import METRICS


@METRICS.register_module()
class FlowMetric(GatheredMetric):
    """Reports ``EPE``: the mean over pairs of the mean endpoint error of their known pixels."""

    default_prefix = 'flow'

    def process(self, data_batch: object, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            known = sample['gt_flow'].isfinite().all(0)
            if known.any():
                error = (sample['pred_flow'] - sample['gt_flow']).square().sum(0).sqrt()
                self.results.append(error[known].mean().item())

    def summarise(self, records: list[float]) -> dict[str, float]:
        return {'EPE': fmean(records)}
