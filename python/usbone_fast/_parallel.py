"""Sharing work, and the extension's single-user objects, between Python threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Shelf(Generic[T]):
    """Idle objects, each lent to one thread at a time and made when none is left.

    It has no lock, since a lock held at a `fork` would stay held in the child.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle: list[T] = []

    def take(self) -> T:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make()

    def put_back(self, item: T) -> None:
        self._idle.append(item)


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    threads: int,
    on_stop: Callable[[], None] = lambda: None,
) -> Generator[R, None, None]:
    """`map` on threads, reading only a few items ahead, so that memory stays flat.

    `on_stop` is called before waiting for the calls in progress, so that long ones can end early.
    """
    if threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    executor = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        on_stop()
        executor.shutdown(cancel_futures=True)
