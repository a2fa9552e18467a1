"""What the two backends have in common."""

from collections.abc import Hashable
from typing import Protocol

from .. import _core


class Executor(Protocol):
    def run(self, begin: _core.Launch, stream: int, /) -> None: ...


class Resource(Protocol):
    """Memory or a stream, which lives as long as this does."""

    @property
    def ptr(self) -> int: ...


class Backend(Hashable, Protocol):
    """One device. Addresses and streams are integers. Failures raise RuntimeError."""

    description: str

    def executor(self, plan: _core.Plan, batch: int) -> Executor: ...
    def allocate(self, size: int, pinned: bool) -> Resource: ...
    def new_stream(self) -> Resource: ...
    def copy(self, to: int, source: int, size: int, stream: int) -> None: ...
    def synchronise(self, stream: int) -> None: ...
