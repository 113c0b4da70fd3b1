"""Every error that bkmref raises about its input."""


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
