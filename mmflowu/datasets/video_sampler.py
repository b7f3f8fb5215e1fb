"""The order of frames in testing."""

from collections.abc import Iterator
from itertools import groupby

from mmengine.dataset import BaseDataset
from mmengine.dist import get_dist_info
from torch.utils.data import Sampler

from mmflowu.registry import DATA_SAMPLERS


@DATA_SAMPLERS.register_module()
class VideoSampler(Sampler[int]):
    """Gives each rank whole videos in frame order, and about the same number of frames.

    No sample is repeated to even the ranks out. One that is not of a video stands alone.
    """

    def __init__(self, dataset: BaseDataset, seed: int | None = None) -> None:
        def video_of(index: int) -> object:
            annotation = dataset.get_data_info(index).get('annotation')
            return index if annotation is None else annotation.video

        rank, world_size = get_dist_info()
        videos = [list(frames) for _, frames in groupby(range(len(dataset)), video_of)]
        shares: list[list[int]] = [[] for _ in range(world_size)]
        for frames in sorted(videos, key=len, reverse=True):
            min(shares, key=len).extend(frames)
        self.indices = sorted(shares[rank])

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices)

    def __len__(self) -> int:
        return len(self.indices)
