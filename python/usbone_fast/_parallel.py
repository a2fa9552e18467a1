"""Sharing work, and the extension's single-user objects, between Python threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")


class ObjectPool(Generic[T]):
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

    @contextmanager
    def lend(self) -> Iterator[T]:
        item = self.take()
        try:
            yield item
        finally:
            self.put_back(item)


def _submitted(
    submit: Callable[..., "Future[R]"], function: Callable[[T], R], items: Iterable[T]
) -> Iterator["Future[R]"]:
    """If `items` fails, that takes its turn after the results before it."""
    from concurrent.futures import Future

    try:
        for item in items:
            yield submit(function, item)
    except Exception as error:
        failed: Future[R] = Future()
        failed.set_exception(error)
        yield failed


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
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for future in _submitted(executor.submit, function, items):
            pending.append(future)
            if len(pending) >= 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        on_stop()
        executor.shutdown(cancel_futures=True)
