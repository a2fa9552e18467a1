"""The OpenIGTLink server that 3D Slicer connects to."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Condition, Event, Thread

from . import igtl

_MAX_CLIENTS = 16
_MAX_COMMAND_BYTES = 2**16
_POLL_SECONDS = 0.2
_STALL_SECONDS = 30
_FAREWELL_SECONDS = 0.5


class Clients:
    """Each client has its own threads and gets the newest of each topic, so none holds up another.

    A client that connects late gets the newest too. `on_command` is called with the text of each
    STRING message that a client sends.
    """

    def __init__(self, host: str, port: int, stop: Event) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise OSError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        self._listener.settimeout(_POLL_SECONDS)
        self.port: int = self._listener.getsockname()[1]
        self.on_command: Callable[[str], None] = lambda text: None
        self._stop = stop
        self._changed = Condition()
        self._newest: dict[str, bytes] = {}
        self._unsent: dict[socket.socket, dict[str, bytes]] = {}
        self._is_closing = False
        Thread(target=self._accept, daemon=True).start()

    def __len__(self) -> int:
        return len(self._unsent)

    def send(self, topic: str, messages: bytes) -> None:
        """Replace whatever of this topic a client has yet to get."""
        with self._changed:
            for topics in (self._newest, *self._unsent.values()):
                topics[topic] = messages
            self._changed.notify_all()

    def close(self) -> None:
        """Give each client a moment to get what is left."""
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._unsent, _FAREWELL_SECONDS)

    def _accept(self) -> None:
        with self._listener:
            while not self._stop.is_set():
                with suppress(TimeoutError, ConnectionError):
                    connection, _ = self._listener.accept()
                    if len(self) >= _MAX_CLIENTS:
                        connection.close()
                        continue
                    connection.settimeout(_STALL_SECONDS)
                    with self._changed:
                        self._unsent[connection] = dict(self._newest)
                    for job in (self._send, self._receive):
                        Thread(target=job, args=(connection,), daemon=True).start()

    def _take(self, connection: socket.socket) -> bytes:
        """Wait for a client's next messages. There are none once it has left, or we are leaving."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_closing or self._unsent.get(connection) != {})
            topics = self._unsent.get(connection)
            return topics.pop(next(iter(topics))) if topics else b""

    def _drop(self, connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)  # It wakes the client's other thread.
        with self._changed:
            self._unsent.pop(connection, None)
            self._changed.notify_all()

    def _send(self, connection: socket.socket) -> None:
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while messages := self._take(connection):
                connection.sendall(messages)
        self._drop(connection)

    def _receive(self, connection: socket.socket) -> None:
        with connection:
            with suppress(OSError):
                while True:
                    # A client may stay silent, and what it sends may mean nothing to us.
                    with suppress(TimeoutError, ValueError, igtl.LostPlace):
                        message = igtl.receive(connection, _MAX_COMMAND_BYTES)
                        if message.kind == "STRING":
                            self.on_command(igtl.read_string(message.content))
            self._drop(connection)
