"""The errors that a user can put right. The tools print them without a traceback."""


class MMFlowUError(Exception):
    """Base class of the errors below."""


class InputError(MMFlowUError, ValueError):
    """A file, a setting or an argument cannot be used."""


class DivergedError(MMFlowUError, FloatingPointError):
    """Training produced a loss or a weight that is not finite."""
