"""What the scripts in ``tools`` share: their flags."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from mmengine.config import DictAction


class _Options(DictAction):
    @staticmethod
    def _parse_iterable(value: str) -> Any:
        # MMEngine drops every space, which would turn a path into another one.
        if ' ' in value and not value.lstrip('\'"').startswith(('[', '(')):
            return value.strip('\'"')
        return DictAction._parse_iterable(value)


def config_parser(description: str | None) -> ArgumentParser:
    """Return a parser with the flags that OpenMMLab's training and testing have in common."""
    parser = ArgumentParser(description=description)
    parser.add_argument('config', help='the config file')
    parser.add_argument('--work-dir', help='the folder for logs and checkpoints')
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action=_Options,
        metavar='KEY=VALUE',
        help='override settings of the config, as in model.window=[4,4]',
    )
    parser.add_argument('--launcher', choices=['none', 'pytorch', 'slurm', 'mpi'])
    parser.add_argument('--local-rank', '--local_rank', type=int, default=0)
    return parser


def config_options(args: Namespace) -> dict[str, Any]:
    """Return the overrides that the flags of :func:`config_parser` ask for."""
    os.environ.setdefault('LOCAL_RANK', str(args.local_rank))
    flags = {'work_dir': args.work_dir, 'launcher': args.launcher}
    return (args.cfg_options or {}) | {key: value for key, value in flags.items() if value}
