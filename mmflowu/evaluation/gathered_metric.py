"""A base for metrics whose ranks see different numbers of samples."""

from mmengine.dist import get_world_size
from mmengine.evaluator import BaseMetric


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
