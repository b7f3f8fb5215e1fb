import numpy as np
import pytest

from mmflowu.annotations import Annotations, Detections, FrameAnnotation, Instance
from mmflowu.cli import main
from mmflowu.evaluation.comparison import false_positives_at, mean_precision, resampled_map
from mmflowu.evaluation.scoring import judge, score


def rows(report):
    return [[cell.strip() for cell in line.split('|')[1:-1]] for line in report.splitlines()]


def test_the_report(files, monkeypatch, capsys):
    monkeypatch.chdir(files)
    lines = (files / 'found.txt').read_text().splitlines()
    (files / 'better.txt').write_text('\n'.join(lines[:1] + lines[2:]))
    arguments = [
        'compare',
        'mot',
        'found.txt',
        'better.txt',
        '--out',
        'out',
        '--names',
        'old',
        '<$b$>',
    ]
    main(arguments)

    report = (files / 'out/comparison.md').read_text()
    assert report.startswith(capsys.readouterr().out)
    assert report.startswith('Protocol fgfa, on 5 frames of 2 videos')
    # Video a alone gains nothing, and video b alone gains 50.
    assert ['all', '35.71', '42.86', '+7.14', '+0.00 to +50.00'] in rows(report)
    assert ['medium', '-', '-', '-', '-'] in rows(report)
    assert ['Detections', 'old', r'\<$b$>', 'Variation (%)'] in rows(report)
    assert ['FP at 3 TP', '1', '0', '-100.00'] in rows(report)
    assert (files / 'out/precision_recall.png').stat().st_size > 10_000
    with pytest.raises(SystemExit, match='holds an earlier comparison'):
        main(arguments)


def random_videos(order, seed):
    """Videos of four frames, whose content depends on their number in ``order``."""
    frames, found = [], []
    for name, number in enumerate(order):
        rng = np.random.default_rng([seed, number])
        for time in range(4):
            x, label = rng.integers(20, size=2), rng.integers(2)
            frames.append(
                FrameAnnotation(
                    str(name), time, 99, 99, (Instance((x[0], 0, x[0] + 30, 30), label, 0),)
                )
            )
            found += [(len(frames) - 1, x[1], 0, x[1] + 30, 30, rng.random(), k) for k in (0, 1)]
    table = np.array(found)
    detections = Detections(
        table[:, 0].astype(int), table[:, 1:5], table[:, 5], table[:, 6].astype(int)
    )
    return Annotations.from_frames(frames, 'ab'), detections


@pytest.mark.parametrize('seed', range(5))
def test_a_resample_scores_like_the_repeated_videos(seed):
    truth, found = random_videos([0, 1, 2, 3], seed)
    run = list(judge(truth, found))
    resampled = resampled_map(run, 'all', truth.videos, np.array([[1.0, 1, 1, 1], [0, 3, 0, 1]]))
    expected = [
        score(*random_videos(order, seed)).mean_ap() for order in ([0, 1, 2, 3], [1, 1, 1, 3])
    ]
    assert resampled == pytest.approx(expected)
    assert mean_precision(run, 'all').mean() == pytest.approx(expected[0], abs=0.01)


def test_lower_scores_alone_do_not_reduce_false_positives_at_equal_recall():
    truth, found = random_videos(range(9), 0)
    timid = Detections(found.frames, found.boxes, found.scores * 0.6, found.labels)
    assert score(truth, timid).false_positives < score(truth, found).false_positives
    assert (
        false_positives_at(list(judge(truth, timid)), 9)
        == false_positives_at(list(judge(truth, found)), 9)
        > 0
    )
