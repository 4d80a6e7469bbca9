"""A connection between a browser and a server on loopback, which a test can cut."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Passes bytes to the port `target`.

    Its `mode` is "open", "cut" (nothing passes) or "deaf" (requests arrive, and replies are lost).
    Requests that begin with the bytes in `held` wait until that is set to None.
    """

    def __init__(self):
        self.target, self.mode, self._held = None, "open", None
        self._released = threading.Condition()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def hold(self, start):
        with self._released:
            self._held = start
            self._released.notify_all()

    def close(self):
        self.hold(None)
        _end(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                try:
                    far = socket.create_connection(("127.0.0.1", self.target))
                except OSError:
                    _end(near)
                    continue
                for ends in ((near, far, {"cut"}), (far, near, {"cut", "deaf"})):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink, broken_in):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and self.mode not in broken_in:
                with self._released:
                    while self._held and data.startswith(self._held):
                        self._released.wait()
                sink.sendall(data)
        _end(source)
        _end(sink)


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
