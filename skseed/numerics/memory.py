"""Refuse work that cannot fit in memory, before the operating system kills the process."""

import psutil

_SURELY_FITS = 2**27


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise a MemoryError if `size` more bytes are not available."""
    if size > _SURELY_FITS and size > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"{what} needs {size / 2**30:,.1f} GiB, but {free / 2**30:,.1f} GiB are free. {remedy}"
        )
