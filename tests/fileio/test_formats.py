import struct

import cv2
import numpy as np
import pytest

from mmflowu.annotations import FrameAnnotation, Instance
from mmflowu.errors import InputError
from mmflowu.fileio.files import atomic_write
from mmflowu.fileio.flo import read_flo, write_flo
from mmflowu.fileio.ilsvrc import VID_CLASSES, label_map, read_annotations
from mmflowu.fileio.image import read_image

FLO = b'PIEH' + struct.pack('<2i6f', 3, 1, 1.5, -2, 1e10, 0, 0, float('nan'))
XML = """<annotation>
  <size><width>64</width><height>48</height></size>
  <object>
    <trackid>3</trackid><name>n02084071</name>
    <bndbox><xmax>40</xmax><xmin>10</xmin><ymax>30</ymax><ymin>20</ymin></bndbox>
  </object>
</annotation>
"""


def test_flo(tmp_path):
    (tmp_path / 'a.flo').write_bytes(FLO)
    flow = read_flo(tmp_path / 'a.flo')
    np.testing.assert_array_equal(flow, [[[1.5, -2], [np.nan] * 2, [np.nan] * 2]])
    with (tmp_path / 'b.flo').open('wb') as file:
        write_flo(file, flow)
    np.testing.assert_array_equal(read_flo(tmp_path / 'b.flo'), flow)


@pytest.mark.parametrize('content', [b'', FLO[:8], FLO[:-1], FLO + b'\0', b'JPEG' + FLO[4:]])
def test_a_damaged_flo_is_named(tmp_path, content):
    (tmp_path / 'a.flo').write_bytes(content)
    with pytest.raises(InputError, match=r'a\.flo'):
        read_flo(tmp_path / 'a.flo')


@pytest.mark.parametrize(
    'content',
    [
        XML.encode(),
        XML.encode('utf-8-sig'),
        XML.encode('utf-16'),
        XML.replace('\n', '\r\n').encode(),
        XML.replace('>40<', '> 40.0 <').replace('>3<', '>3.0<').encode(),
        XML.replace('n02084071', '\n dog\n').encode(),
    ],
)
def test_annotations_as_people_save_them(tmp_path, content):
    (tmp_path / 'a.xml').write_bytes(content)
    expected = FrameAnnotation('v', 7, 64, 48, (Instance((10, 20, 40, 30), 8, 3),))
    assert read_annotations([(tmp_path / 'a.xml', 'v', 7)], label_map(VID_CLASSES)) == [expected]


@pytest.mark.parametrize('suffix', ['.jpg', '.png', '.ppm'])
def test_a_truncated_image_is_refused(tmp_path, suffix):
    image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    content, path = cv2.imencode(suffix, image)[1].tobytes(), tmp_path / f'é a{suffix}'
    path.write_bytes(content)
    assert read_image(path).shape == image.shape
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match='é a'):
        read_image(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / 'a').write_text('old')
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / 'a') as file:
        file.write(b'ne')
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ['old']


def test_data_after_a_jpegs_end_is_no_damage(tmp_path):
    content = cv2.imencode('.jpg', np.full((8, 9, 3), 77, np.uint8))[1].tobytes()
    (tmp_path / 'motion photo.jpg').write_bytes(content + b'a video \xff\xda follows')
    assert (read_image(tmp_path / 'motion photo.jpg') == 77).all()
