"""The errors that a user can put right. The tools print them without a traceback."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class MMFlowUError(Exception):
    """Base class of the errors below."""


class InputError(MMFlowUError, ValueError):
    """A file, a setting or an argument cannot be used."""


class MissingPackageError(MMFlowUError, ModuleNotFoundError):
    """A package that cannot be a plain dependency is not installed."""


class MissingOperatorError(MMFlowUError, NotImplementedError):
    """A model needs a compiled operator of mmcv that is not installed."""


class DivergedError(MMFlowUError, FloatingPointError):
    """Training produced a loss or a weight that is not finite."""


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    """Return a setting's value, if it is among the choices."""
    if value not in choices:
        raise InputError(f'Unknown {name} {value!r}; choose from {", ".join(choices)}')
    return value


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program with a message, and no traceback, on an error that the user can put right."""
    try:
        yield
    except MMFlowUError as error:
        # A loader's worker puts its traceback in front of the message.
        sys.exit(f'error: {str(error).rpartition(f"{type(error).__name__}: ")[2].strip()}')
