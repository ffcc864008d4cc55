"""The two failures that users see. A message names the file, the cause and the way out."""


class InputError(ValueError):
    """The request is wrong. The command line exits with status 2."""


class NoAnswerError(RuntimeError):
    """The request is sound but has no answer. The command line exits with status 1."""
