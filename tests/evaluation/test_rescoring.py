import json

import numpy as np
import pytest

from mmflowu.annotations import Detections
from mmflowu.cli import main
from mmflowu.evaluation.boxes import paired_iou
from mmflowu.evaluation.rescoring import seq_nms


def naive(found, videos):
    """Try every track there is, again and again."""
    free, scores = set(range(len(found.scores))), found.scores.copy()

    def tracks(i):
        yield [i]
        for j in free:
            follows = found.frames[j] == found.frames[i] + 1 and found.labels[j] == found.labels[i]
            same_video = videos[found.frames[j]] == videos[found.frames[i]]
            if follows and same_video and paired_iou(found.boxes[[i]], found.boxes[[j]])[0] > 0.3:
                yield from ([i, *rest] for rest in tracks(j))

    while free:
        best = max((t for i in free for t in tracks(i)), key=lambda t: found.scores[t].sum())
        scores[best] = found.scores[best].mean()
        free -= set(best)
    return scores


@pytest.mark.parametrize('seed', range(20))
def test_it_equals_an_exhaustive_search(seed):
    rng, videos = np.random.default_rng(seed), np.array([0, 0, 0, 0, 1, 1, 1])
    corners = rng.uniform(0, 12, (30, 2))
    boxes = np.hstack([corners, corners + 15]).astype(np.float32)
    found = Detections(rng.integers(7, size=30), boxes, rng.random(30), rng.integers(-1, 1, 30))
    assert seq_nms(found, videos).scores == pytest.approx(naive(found, videos))
    assert not len(seq_nms(found[:0], videos).scores)


def test_the_command_keeps_to_shots_and_consecutive_frames(tmp_path):
    rows = [(0, 0, 0.9), (1, 0, 0.1), (2, 1, 0.2), (4, 1, 0.8)]
    shared = dict(video='v', boxes=[[0, 0, 9, 9]], labels=['cat'])
    lines = [dict(shared, frame=frame, shot=shot, scores=[score]) for frame, shot, score in rows]
    source, out = tmp_path / 'in.jsonl', tmp_path / 'out.jsonl'
    source.write_text(''.join(f'{json.dumps(line)}\n' for line in lines))
    main(['rescore', str(source), '--out', str(out)])
    assert list(map(json.loads, out.read_text().splitlines())) == [
        line | {'scores': [score]} for line, score in zip(lines, (0.5, 0.5, 0.2, 0.8), strict=True)
    ]
    with pytest.raises(SystemExit, match='exists'):
        main(['rescore', str(source), '--out', str(source)])
