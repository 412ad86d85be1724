"""Errors that are shown to users as a message, without a traceback."""

from pydantic import ValidationError


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class Unsupported(UserError):
    """One model cannot run on this network. The other models still can."""


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError | OSError) else repr(error)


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
