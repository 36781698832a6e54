"""Failures that reach the user as one message and an exit code, never as a traceback."""


class LedgerError(Exception):
    """The message names the thing, the cause and the next step."""

    exit_code = 1


class BadInput(LedgerError):
    """A file, an argument or the machine's set-up can't be used as given."""

    exit_code = 2


class Refused(LedgerError):
    """The request is well formed, but a rule forbids it."""

    def __init__(self, message: str, gate: str = "") -> None:
        super().__init__(message)
        self.gate = gate


class Damaged(LedgerError):
    """Stored bytes are not the bytes that were written, or they break a rule."""


class Redacted(LedgerError):
    """A blob's bytes were removed on purpose."""
