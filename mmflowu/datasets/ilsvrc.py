"""What ImageNet DET and VID share."""

from pathlib import Path
from typing import Any, ClassVar

from mmengine.logging import print_log

from mmflowu.datasets.clips import ClipDataset
from mmflowu.errors import InputError
from mmflowu.fileio.files import require_folder
from mmflowu.fileio.ilsvrc import VID_CLASSES, label_map


class ILSVRCPart(ClipDataset):
    """A part of an ILSVRC folder.

    Args:
        data_root: The folder that holds ``Data`` and ``Annotations``.
        split: The sub-folder to read, such as 'train' or 'val'.
        list_file: A list of frames, as an absolute path or below ``data_root``. 'auto' takes FGFA's
            training list if it is in ``ImageSets``. None finds the frames in the tree.
        **kwargs: Those of :class:`ClipDataset`. ``metainfo`` may give other ``classes``.
    """

    METAINFO: ClassVar[dict] = {'classes': VID_CLASSES}
    PART: ClassVar[str]
    TRAIN_LIST: ClassVar[str]

    def __init__(
        self, data_root: str, split: str = 'train', list_file: str | None = 'auto', **kwargs: Any
    ) -> None:
        self.images = Path(data_root, 'Data', self.PART)
        self.annotations = Path(data_root, 'Annotations', self.PART)
        self.split = split
        if list_file == 'auto':
            has_list = split == 'train' and Path(data_root, self.TRAIN_LIST).exists()
            list_file = self.TRAIN_LIST if has_list else None
        self.list_file = Path(data_root, list_file) if list_file else None
        super().__init__(data_root=str(data_root), **kwargs)

    def find_frames(self, labels: dict[str, int]) -> list[dict]:
        """Like :meth:`load_frames`, once the folders are known to exist."""
        raise NotImplementedError

    def load_frames(self) -> list[dict]:
        name = f'ImageNet {self.PART}'
        for folder, content in ((self.images, 'images'), (self.annotations, 'annotations')):
            require_folder(folder / self.split, f'the {self.split} {content} of {name}')
        frames = self.find_frames(label_map(self.metainfo['classes']))
        source = self.list_file or self.images / self.split
        if not frames:
            raise InputError(f"{source} gives no frame of {name}'s layout and classes")
        print_log(f'{name}: {len(frames):,} frames from {source}', 'current')
        return frames
