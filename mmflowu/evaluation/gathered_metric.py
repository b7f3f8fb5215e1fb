"""A base for metrics whose ranks see different numbers of samples."""

from pathlib import Path

from mmengine.dist import get_world_size
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger


def beside_log(name: str) -> Path | None:
    """Return a path in the folder of the current run's log, if there is a run."""
    log_file = MMLogger.get_current_instance().log_file
    return Path(log_file).parent / name if log_file else None


class GatheredMetric(BaseMetric):
    """Gathers every rank's records as they are.

    MMEngine interleaves the ranks' lists up to the shortest, which loses records unless the ranks
    are padded to one length. Whole videos cannot be, so each rank sends its list as one item.
    """

    results: list

    def evaluate(self, size: int) -> dict:
        self.results = [self.results]
        return super().evaluate(get_world_size())

    def compute_metrics(self, results: list) -> dict:
        return self.summarise([record for of_rank in results for record in of_rank])

    def summarise(self, records: list) -> dict:
        """Return the metrics of all ranks' records."""
        raise NotImplementedError
