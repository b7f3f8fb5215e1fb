"""The ``mmflowu`` command."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from mmflowu import __doc__ as summary
from mmflowu import __version__
from mmflowu.commands import compare, detect, flow, launch, rescore, score
from mmflowu.errors import exit_on_error


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser('mmflowu', description=summary)
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for module in (detect, flow, score, compare, rescore, launch):
        name = module.__name__.rpartition('.')[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)

    args = parser.parse_args(arguments)
    try:
        with exit_on_error():
            args.run(args)
    except KeyboardInterrupt:
        print('Interrupted', file=sys.stderr)
        sys.exit(130)
