"""Writing files so that they appear whole or not at all."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".usbone-{zlib.crc32(os.fsencode(path.name)):08x}-"
    for stale in path.parent.glob(prefix + "*.partial"):  # Left by a process that was killed.
        stale.unlink(missing_ok=True)
    partial = path.with_name(f"{prefix}{os.urandom(6).hex()}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(lock: Path, what: Path) -> Iterator[None]:
    """Keep other runs from writing `what`, by the file `lock`. A killed run holds no lock."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise BlockingIOError(
            f"another run is writing to {what}; wait for it, or choose another place"
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it when it is released.
                lock.unlink()


def check_writable(path: Path) -> None:
    """Raise now the OSError that writing `path` would raise after a long job."""
    from tempfile import TemporaryFile

    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, where a file is to be written")
    path.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=path.parent).close()
