"""Set the detections of several runs side by side, against the first."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmflowu.commands.score import add_annotation_arguments, open_annotations, open_detections
from mmflowu.errors import InputError
from mmflowu.fileio.files import writing

_REPORT, _PLOT = 'comparison.md', 'precision_recall.png'


def add_arguments(parser: ArgumentParser) -> None:
    add_annotation_arguments(parser)
    parser.add_argument('runs', type=Path, nargs='+', help='two or more files that `score` reads')
    parser.add_argument('--names', nargs='+', help='one for each run; default: from the paths')
    parser.add_argument('--out', type=Path, metavar='DIR', help=f'write {_REPORT} and {_PLOT}')
    parser.add_argument('--resamples', type=int, default=1000, help='for the bootstrap intervals')
    parser.add_argument('--overwrite', action='store_true', help='replace earlier results in DIR')


def run(args: Namespace) -> None:
    from mmflowu.evaluation.comparison import comparison_report
    from mmflowu.evaluation.scoring import judge
    from mmflowu.visualization.precision_recall import plot_precision_recall

    stems = [path.stem for path in args.runs]
    names = args.names or (stems if len(set(stems)) == len(stems) else list(map(str, args.runs)))
    if len(args.runs) < 2 or not len(set(names)) == len(names) == len(args.runs):
        raise InputError('Give two or more runs, each with a name of its own')
    if not 100 <= args.resamples <= 100_000:
        raise InputError('--resamples must be from 100 to 100000')
    if args.out and not args.overwrite and any((args.out / n).exists() for n in (_REPORT, _PLOT)):
        raise InputError(
            f'{args.out} holds an earlier comparison. Choose another, or add --overwrite'
        )

    annotations, join = open_annotations(args)
    runs = {
        name: list(judge(annotations, open_detections(path, join), args.protocol, join.scored))
        for name, path in zip(names, args.runs, strict=True)
    }
    report = comparison_report(runs, args.protocol, annotations.videos, join.scored, args.resamples)
    print(report, end='')
    if args.out:
        with writing(args.out):
            args.out.mkdir(parents=True, exist_ok=True)
            plot_precision_recall(runs, args.protocol, args.out / _PLOT)
            (args.out / _REPORT).write_text(
                f'{report}\n![Precision and recall]({_PLOT})\n', 'utf-8'
            )
