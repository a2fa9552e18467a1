"""CuPy's streams and events, for work on the host.

The default stream does its work at once. Any other puts it off until something waits for it, which
is the latest that a GPU could do it, so a missing wait gives a wrong result.
"""

import itertools
import threading
import weakref
from collections import deque
from types import SimpleNamespace

lock = threading.RLock()
_handles = itertools.count(16)
_streams = weakref.WeakValueDictionary()
_busy = set()  # A stream that is destroyed still finishes its work.
#: The stream of each graph that was launched.
streams_used = []


class Stream:
    def __init__(self, non_blocking=False, ptr=None):
        self.ptr = next(_handles) if ptr is None else ptr
        self.captured, self.queue, self.finished = None, deque(), 0
        _streams[self.ptr] = self

    @staticmethod
    def from_external(handle):
        return by_handle(handle.__cuda_stream__()[1])

    def submit(self, work):
        with lock:
            if self.captured is not None:
                self.captured.append(work)
            elif self is NULL:
                work()
            else:
                self.queue.append(work)
                _busy.add(self)

    def advance(self, position):
        with lock:
            while self.finished < position and self.queue:
                self.finished += 1
                self.queue.popleft()()
            if not self.queue:
                _busy.discard(self)

    def synchronize(self):
        self.advance(self.finished + len(self.queue))

    def record(self):
        event = Event()
        event.record(self)
        return event

    def wait_event(self, event):
        stream, position = event.stream, event.position
        self.submit(lambda: stream.advance(position))

    def use(self):
        _thread.current = self

    def __enter__(self):
        _thread.entered.append(self)
        self.use()
        return self

    def __exit__(self, *error):
        # As in CuPy: back to the enclosing `with`, and not to a stream that `use` chose.
        _thread.entered.pop()
        _thread.entered[-1].use()

    def begin_capture(self):
        self.captured = []

    def end_capture(self):
        graph, self.captured = self.captured, None

        def launch(stream):
            streams_used.append(stream.ptr)
            for work in graph:
                stream.submit(work)

        return SimpleNamespace(launch=launch)


NULL = Stream(ptr=0)


class _Thread(threading.local):
    def __init__(self):
        self.current, self.entered = NULL, [NULL]


_thread = _Thread()


class Event:
    def __init__(self, disable_timing=False):
        self.stream, self.position = NULL, 0

    def record(self, stream):
        with lock:
            self.stream, self.position = stream, stream.finished + len(stream.queue)

    @property
    def done(self):
        return self.stream.finished >= self.position


def by_handle(handle):
    return _streams[handle]


def get_current_stream(device=0):
    return _thread.current


def synchronise_device():
    with lock:
        for stream in list(_busy):
            stream.synchronize()
