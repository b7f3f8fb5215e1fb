"""Lets MMDetection run on mmcv-lite, which lacks the compiled module ``mmcv._ext``."""

import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

from mmflowu.errors import MissingPackageError


class _OperatorFinder(MetaPathFinder):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name == 'mmcv':
            raise MissingPackageError(
                'mmcv is not installed. Run: pip install "mmcv-lite<2.2" torchvision', name=name
            )
        if name != 'mmcv._ext':
            return None
        return spec_from_file_location(name, Path(__file__).with_name('mmcv_ext.py'))


def install_bridge() -> None:
    """Offer torchvision's operators as ``mmcv._ext``, and say how to get a missing mmcv.

    The finder goes last, so Python asks it only when the compiled module is absent. Nothing is
    imported until then.
    """
    sys.meta_path.append(_OperatorFinder())
