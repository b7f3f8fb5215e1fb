"""Puts the configs, tools and model index in ``mmflowu/.mim``, where MIM looks for them.

The package's settings are in pyproject.toml.
"""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithMim(build_py):
    def run(self) -> None:
        super().run()
        folder = Path('.' if self.editable_mode else self.build_lib, 'mmflowu', '.mim')
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for source in map(Path, ('configs', 'tools', 'model-index.yml')):
            if self.editable_mode:
                (folder / source).symlink_to(Path('..', '..', source), source.is_dir())
            elif source.is_dir():
                shutil.copytree(
                    source, folder / source, ignore=shutil.ignore_patterns('__pycache__')
                )
            else:
                shutil.copy(source, folder)


setup(cmdclass={'build_py': BuildWithMim})
