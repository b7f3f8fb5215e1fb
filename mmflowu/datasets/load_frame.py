"""The first step of a detection pipeline."""

import mmcv
from mmcv.transforms import BaseTransform

from mmflowu.fileio.image import read_image
from mmflowu.registry import TRANSFORMS


@TRANSFORMS.register_module()
class LoadFrame(BaseTransform):
    """Reads ``img_path``, like mmcv's ``LoadImageFromFile``, and names the file if that fails.

    ImageNet's boxes refer to the ``width`` and ``height`` of the annotation, so an image of
    another size is brought to that one.
    """

    def transform(self, results: dict) -> dict:
        image = read_image(results['img_path'])
        size = (results.get('width'), results.get('height'))
        if all(size) and size != image.shape[1::-1]:
            image = mmcv.imresize(image, size)
        results.update(img=image, img_shape=image.shape[:2], ori_shape=image.shape[:2])
        return results
