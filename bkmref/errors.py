"""Every error that bkmref raises about its input."""

from importlib import import_module
from typing import Any


class Error(Exception):
    """The base of every error about input: pictures, files, settings and the environment."""


class ArgumentError(Error, ValueError):
    """A picture or a setting that the caller passed cannot be used."""


class InvalidFileError(Error):
    """A file breaks a clause of the specification."""


class TruncatedFileError(InvalidFileError):
    """A file ends too soon."""


class UnsupportedError(Error):
    """A file needs a version, profile, part or book that this release does not know."""


class LimitError(Error):
    """Input is past a stated limit, or does not fit in memory."""


def describe(error: BaseException) -> str:
    """An error in a few words, for a message."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines()) or type(error).__name__


def optional_module(name: str, extra: str, purpose: str) -> Any:
    """Imports a module that needs one of the package's extras, or says which extra that is."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise Error(f"{purpose} needs the module {error.name}; install bkmref[{extra}]") from None
