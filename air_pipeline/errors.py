"""Errors that are shown to users as a message, without a traceback."""

import errno
import os

from pydantic import ValidationError


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class Unsupported(UserError):
    """One model cannot run on this network. The other models still can."""


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError | OSError) else repr(error)


def is_disk_full(error: BaseException | None) -> bool:
    """Each library wraps it in an error of its own, with the system's or SQLite's words."""
    if error is None:
        return False
    phrases = (os.strerror(errno.ENOSPC), "database or disk is full")
    return any(p in str(error) for p in phrases) or is_disk_full(error.__context__)


def explain(error: ValidationError) -> str:
    """Pydantic's findings on one line, each with the key that it concerns."""
    findings = []
    for finding in error.errors():
        key = ".".join(map(str, finding["loc"]))
        cause = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "extra_forbidden":
            cause = "unknown key"
        findings.append(f"{key}: {cause}" if key else cause)
    return "; ".join(findings)
