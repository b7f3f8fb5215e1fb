"""Run another OpenMMLab package's script, on mmcv-lite and with checkpoints read as data."""

import runpy
import sys
from argparse import REMAINDER, ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('script', help="a file, or a package's tool, as in mmtrack::train.py")
    parser.add_argument('arguments', nargs=REMAINDER, help="the script's own")


def run(args: Namespace) -> None:
    from mmflowu.compat.checkpoints import use_safe_checkpoint_loader
    from mmflowu.compat.configs import allow_package_configs, locate
    from mmflowu.compat.mmtrack_data import share_class_names

    share_class_names()
    allow_package_configs()
    use_safe_checkpoint_loader()
    script = str(locate(args.script, 'tools'))
    sys.argv = [script, *args.arguments]
    runpy.run_path(script, run_name='__main__')
