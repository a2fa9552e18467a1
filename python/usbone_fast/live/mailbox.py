"""Handing over only the newest of a stream of things."""

from threading import Condition
from typing import Generic, TypeVar

T = TypeVar("T")


class Mailbox(Generic[T]):
    """Holds one item. A new one replaces one that was not taken, which counts as dropped."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._item: T | None = None
        self._ending: T | None = None
        self.dropped = 0

    def put(self, item: T) -> None:
        with self._changed:
            self.dropped += self._item is not None
            self._item, self._ending = item, None
            self._changed.notify()

    def put_ending(self, ending: T) -> None:
        """Mark a break in the stream. It is taken after the item, unless a new item comes first."""
        with self._changed:
            self._ending = ending
            self._changed.notify()

    def take(self, timeout: float) -> T | None:
        with self._changed:
            self._changed.wait_for(self._has_mail, timeout)
            item, self._item = self._item, None
            if item is None:
                item, self._ending = self._ending, None
            return item

    def _has_mail(self) -> bool:
        return self._item is not None or self._ending is not None
