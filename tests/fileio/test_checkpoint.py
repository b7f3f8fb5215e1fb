import functools
import http.server
import os
import threading
from collections import Counter

import numpy as np
import pytest
import safetensors.torch
import torch
from mmengine.config import ConfigDict
from mmengine.logging import MessageHub
from mmengine.model import BaseModule

from mmflowu.compat.checkpoints import load_checkpoint, use_safe_checkpoint_loader
from mmflowu.errors import InputError
from mmflowu.fileio.checkpoint import read_checkpoint

FORMATS = pytest.mark.parametrize('zipped', [True, False])


class MakesFolder:
    """A pickle that shows whether it was run."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@FORMATS
def test_an_openmmlab_checkpoint_opens(tmp_path, zipped):
    hub = MessageHub('history')
    hub.update_scalar('loss', 1.0)
    hub.update_info('iter', 3)
    weights = torch.nn.BatchNorm1d(2).half().state_dict()
    meta = dict(iter=3, lr=np.float64(0.5), mean=np.arange(3.0), options=ConfigDict(a=dict(b=1)))
    checkpoint = dict(
        meta=meta,
        state_dict=weights,
        message_hub=hub.state_dict(),
        param_schedulers=[{'milestones': Counter([8])}],
        parameter=torch.nn.Parameter(torch.ones(2)),
    )
    torch.save(checkpoint, tmp_path / 'a.pth', _use_new_zipfile_serialization=zipped)

    loaded = read_checkpoint(tmp_path / 'a.pth')
    torch.testing.assert_close(loaded['state_dict'], weights)
    np.testing.assert_equal(loaded['meta'], meta | {'options': {'a': {'b': 1}}})
    assert loaded['param_schedulers'] == checkpoint['param_schedulers']
    assert loaded['parameter'].tolist() == [1, 1]
    assert loaded['message_hub']['runtime_info'] == {'iter': 3}


@FORMATS
def test_code_is_refused(tmp_path, zipped):
    path = tmp_path / 'a.pth'
    torch.save({'meta': MakesFolder(tmp_path / 'ran')}, path, _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=r'a\.pth: it would run \w+\.mkdir'):
        read_checkpoint(path)
    use_safe_checkpoint_loader()
    with pytest.raises(InputError, match='mkdir'):
        BaseModule(dict(type='Pretrained', checkpoint=str(path))).init_weights()
    assert not (tmp_path / 'ran').exists()


def test_safetensors(tmp_path):
    safetensors.torch.save_file({'weight': torch.ones(2)}, tmp_path / 'a.safetensors')
    assert read_checkpoint(tmp_path / 'a.safetensors')['weight'].tolist() == [1, 1]


def test_the_config_text_that_mmengine_would_execute_is_dropped(tmp_path):
    torch.save({'meta': {'config': 'import os', 'iter': 1}}, tmp_path / 'a.pth')
    assert read_checkpoint(tmp_path / 'a.pth')['meta'] == {'iter': 1}


@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize(
    ('write', 'message'),
    [
        (lambda path: None, 'does not exist'),
        (lambda path: path.write_bytes(b''), 'Cannot load'),
        (lambda path: path.write_text('<html>Not found</html>'), 'Cannot load'),
        (
            lambda path: (torch.save({'a': torch.ones(99)}, path), os.truncate(path, 600)),
            'Cannot load',
        ),
        (lambda path: torch.save([1], path), 'not a dictionary'),
        (lambda path: torch.save({'a': np.array([None])}, path), 'array of type object'),
        (lambda path: torch.save({'meta': {'mmflowu': {'format': 99}}}, path), 'newer mmflowu'),
        (lambda path: torch.jit.script(torch.nn.ReLU()).save(path), 'TorchScript'),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, message):
    write(tmp_path / 'a.pth')
    with pytest.raises(InputError, match=message):
        read_checkpoint(tmp_path / 'a.pth')


def test_downloads_take_the_same_route(tmp_path, monkeypatch):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path / 'cache'))
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    for folder, content in (('a', 1), ('b', 2), ('c', MakesFolder(tmp_path / 'ran'))):
        (tmp_path / folder).mkdir()
        torch.save({'value': content}, tmp_path / folder / 'final.pth')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f'http://127.0.0.1:{server.server_port}/{{}}/final.pth'
        try:
            assert [load_checkpoint(url.format(name))['value'] for name in 'ab'] == [1, 2]
            with pytest.raises(InputError, match='mkdir'):
                load_checkpoint(url.format('c'))
            with pytest.raises(InputError, match=r'Cannot download .*404'):
                load_checkpoint(url.format('d'))
        finally:
            server.shutdown()
