"""ImageNet DET, cut down to the classes of VID."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from mmflowu.annotations import FrameAnnotation
from mmflowu.datasets.ilsvrc import ILSVRCPart
from mmflowu.errors import InputError
from mmflowu.fileio.files import walk_files
from mmflowu.fileio.ilsvrc import read_annotations, read_image_list
from mmflowu.registry import DATASETS


@DATASETS.register_module()
class ImageNetDET(ILSVRCPart):
    """The still images under ``Data/DET``. Objects of other classes count as background.

    Args:
        data_root: See :class:`ILSVRCPart`.
        max_per_class: Without a ``list_file``, training takes a fixed random choice of up to this
            many images for each class.
        **kwargs: Those of :class:`ILSVRCPart`.
    """

    PART = 'DET'
    TRAIN_LIST = 'ImageSets/DET_train_30classes.txt'

    def __init__(self, data_root: str, max_per_class: int = 2000, **kwargs: Any) -> None:
        self.max_per_class = max_per_class
        super().__init__(data_root, **kwargs)

    def find_frames(self, labels: dict[str, int]) -> list[dict]:
        if self.list_file:
            names = read_image_list(self.list_file, self.split)
        else:
            names = [
                f'{folder.relative_to(self.annotations).as_posix()}/{name.removesuffix(".xml")}'
                for folder, files in walk_files(self.annotations / self.split)
                for name in files
                if name.endswith('.xml')
            ]
        names = list(dict.fromkeys(names)) if self.test_mode else names
        files = [(f'{self.annotations}/{name}.xml', name, 0) for name in names]
        chosen = read_annotations(files, labels, skip_other_classes=True)
        if not self.list_file and not self.test_mode:
            chosen = self._balance(chosen)

        frames = []
        for annotation in chosen:
            path = f'{self.images}/{annotation.video}.JPEG'
            if not Path(path).is_file():
                raise InputError(f'The image {path} is missing')
            frames.append({'img_path': path, 'annotation': annotation, 'scored': True})
        return frames

    def _balance(self, images: list[FrameAnnotation]) -> list[FrameAnnotation]:
        by_class = defaultdict(list)
        for index in np.random.RandomState(0).permutation(len(images)):
            for label in {instance.label for instance in images[index].instances}:
                by_class[label].append(index)
        kept = {index for indices in by_class.values() for index in indices[: self.max_per_class]}
        return [images[index] for index in sorted(kept)]
