import json

import cv2
import numpy as np
import pytest

# (video, frame from 0, track, x). Track 0 moves fast, and the others stand still. All are 40 x 40.
BOXES = (
    [('a', t, 0, 20 * t) for t in range(3)]
    + [('a', t, 1, 200) for t in range(3)]
    + [('b', 0, 0, 9)]
)
FRAMES = [('a', 0), ('a', 1), ('a', 2), ('b', 0), ('b', 1)]
# (index in FRAMES, score, x). In order: hit, miss, hit, hit, miss.
FOUND = [(0, 0.9, 0), (4, 0.8, 100), (1, 0.7, 201), (3, 0.6, 9), (2, 0.3, 120)]


@pytest.fixture
def files(tmp_path):
    """The same annotations and detections in every format."""
    for video, time in FRAMES:
        objects = ''.join(
            f'<object><trackid>{track}</trackid><name>person</name><bndbox><xmin>{x}</xmin>'
            f'<ymin>5</ymin><xmax>{x + 40}</xmax><ymax>45</ymax></bndbox></object>'
            for *frame, track, x in BOXES
            if frame == [video, time]
        )
        size = '<size><width>300</width><height>60</height></size>'
        for folder in (f'xml/{video}', f'mot/{video}/img1', f'mot/{video}/gt'):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / f'xml/{video}/{time:06d}.xml').write_text(
            f'<annotation>{size}{objects}</annotation>'
        )
        cv2.imwrite(str(tmp_path / f'mot/{video}/img1/{time + 1:06d}.jpg'), np.zeros((60, 300)))
        rows = [
            f'{t + 1},{track + 1},{x},5,40,40,1,-1,-1,-1\n'
            for v, t, track, x in BOXES
            if v == video
        ]
        (tmp_path / f'mot/{video}/gt/gt.txt').write_text(''.join(rows))

    coco = {
        'categories': [{'id': 1, 'name': 'person'}],
        'videos': [{'id': 1, 'name': 'a'}, {'id': 2, 'name': 'b'}],
        'images': [
            dict(
                id=i,
                video_id=' ab'.index(v),
                frame_id=t,
                width=300,
                height=60,
                file_name=f'mot/{v}/img1/{t + 1:06d}.jpg',
            )
            for i, (v, t) in enumerate(FRAMES, 1)
        ],
        'annotations': [
            dict(
                id=i,
                image_id=FRAMES.index((v, t)) + 1,
                category_id=1,
                instance_id=track,
                bbox=[x, 5, 40, 40],
            )
            for i, (v, t, track, x) in enumerate(BOXES)
        ],
    }
    results = [
        dict(image_id=i + 1, category_id=1, score=s, bbox=[x, 5, 40, 40]) for i, s, x in FOUND
    ]
    lines = [
        dict(
            video=f'{FRAMES[i][0]}.mp4',
            frame=FRAMES[i][1],
            boxes=[[x, 5, x + 40, 45]],
            scores=[s],
            labels=['person'],
        )
        for i, s, x in FOUND
    ]
    (tmp_path / 'coco.json').write_text(json.dumps(coco))
    (tmp_path / 'found.json').write_text(json.dumps(results))
    (tmp_path / 'found.jsonl').write_text(''.join(f'{json.dumps(line)}\n' for line in lines))
    (tmp_path / 'found.txt').write_text(
        ''.join(f'{i + 1} 1 {s} {x} 5 {x + 40} 45\n' for i, s, x in FOUND)
    )
    return tmp_path
