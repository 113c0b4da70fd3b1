"""The BKM image format and the SSNR similarity measure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bkmref.errors import ArgumentError as ArgumentError
from bkmref.errors import Error as Error
from bkmref.errors import InvalidFileError as InvalidFileError
from bkmref.errors import LimitError as LimitError
from bkmref.errors import TruncatedFileError as TruncatedFileError
from bkmref.errors import UnsupportedError as UnsupportedError

__version__ = "0.1.0"

# Each name is imported at its first use, so that a command loads only what it runs.
_HOMES = {
    "Info": "codec",
    "decode": "codec",
    "encode": "codec",
    "encode_classic": "classic.encoder",
    "info": "codec",
    "train": "books",
    "decode_files": "bulk",
    "encode_files": "bulk",
    "kmeans": "clustering",
    "ms_ssim": "metrics",
    "psnr": "metrics",
    "ssnr": "similarity",
    "ssnr_matrix": "similarity",
}

if TYPE_CHECKING:
    from bkmref.books import train as train
    from bkmref.bulk import decode_files as decode_files
    from bkmref.bulk import encode_files as encode_files
    from bkmref.classic.encoder import encode_classic as encode_classic
    from bkmref.clustering import kmeans as kmeans
    from bkmref.codec import Info as Info
    from bkmref.codec import decode as decode
    from bkmref.codec import encode as encode
    from bkmref.codec import info as info
    from bkmref.metrics import ms_ssim as ms_ssim
    from bkmref.metrics import psnr as psnr
    from bkmref.similarity import ssnr as ssnr
    from bkmref.similarity import ssnr_matrix as ssnr_matrix
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'bkmref' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"bkmref.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
