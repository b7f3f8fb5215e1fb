"""These tests start other packages' programs, in the environments that the Makefile builds."""

import os
import subprocess
from pathlib import Path

import pytest

VENV = Path(__file__).parents[2] / '.venv'


@pytest.fixture(scope='session')
def call():
    def run(*command, packages=None, fails=False, **options):
        """Return the output. ``packages`` names a folder of them that goes first."""
        environment = os.environ | options.pop('env', {})
        if packages:
            assert (VENV / packages).is_dir(), 'Run these tests with `make test-hosts`'
            environment['PYTHONPATH'] = str(VENV / packages)
        done = subprocess.run(
            list(map(str, command)), env=environment, capture_output=True, text=True, **options
        )
        assert bool(done.returncode) == fails, done.stdout[-2000:] + done.stderr[-4000:]
        return done.stdout + done.stderr

    return run
