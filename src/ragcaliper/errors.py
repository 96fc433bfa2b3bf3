"""The errors a user can meet. Each message names the cause and, where there is one, the fix."""


class RagcaliperError(Exception):
    """Shown as one message with no traceback; the command then exits with `exit_code`."""

    exit_code = 2


class InputError(RagcaliperError, ValueError):
    """A file, option or setting cannot be used as it is."""


class StoreError(RagcaliperError):
    """The database cannot be opened, read or written."""


class JudgmentError(RagcaliperError):
    """One judgment could not be made. The scores that rest on it fail; the others go on."""

    exit_code = 3


class JudgeUnavailableError(JudgmentError):
    """No further judgment can be made: a wrong key, a dead endpoint, a spent budget, a missing model."""


class TargetError(RagcaliperError):
    """The application under test gave no usable answer to one question."""

    exit_code = 3
