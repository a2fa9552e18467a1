"""The OpenIGTLink server that 3D Slicer connects to."""

import socket
from contextlib import suppress
from threading import Event, Thread

from .mailbox import Mailbox

_MAX_CLIENTS = 16
_POLL_SECONDS = 0.2
_STALL_SECONDS = 30


class Clients:
    """Each client has a thread and gets the newest results, so a slow one holds up nobody."""

    def __init__(self, host: str, port: int, stop: Event) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise OSError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        self._listener.settimeout(_POLL_SECONDS)
        self.port: int = self._listener.getsockname()[1]
        self._stop = stop
        self._mailboxes: set[Mailbox[bytes]] = set()
        Thread(target=self._accept, daemon=True).start()

    def __len__(self) -> int:
        return len(self._mailboxes)

    def send(self, messages: bytes) -> None:
        for mailbox in tuple(self._mailboxes):
            mailbox.put(messages)

    def _accept(self) -> None:
        with self._listener:
            while not self._stop.is_set():
                with suppress(TimeoutError, ConnectionError):
                    connection, _ = self._listener.accept()
                    if len(self) >= _MAX_CLIENTS:
                        connection.close()
                        continue
                    self._mailboxes.add(mailbox := Mailbox[bytes]())
                    Thread(target=self._serve, args=(connection, mailbox), daemon=True).start()

    def _serve(self, connection: socket.socket, mailbox: Mailbox[bytes]) -> None:
        with connection, suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._stop.is_set():
                if messages := mailbox.take(_POLL_SECONDS):
                    connection.settimeout(_STALL_SECONDS)
                    connection.sendall(messages)
                # What a client sends is thrown away; nothing at all means that it has left.
                connection.settimeout(0)
                with suppress(BlockingIOError):
                    if not connection.recv(2**16):
                        break
        self._mailboxes.discard(mailbox)
