"""A TCP relay in front of one of the tests' own servers, which misbehaves as networks do."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.servers import HOST, with_port


class Relay:
    def __init__(self, url):
        self._target = HOST, urlsplit(url).port
        self._listener = socket.create_server((HOST, 0))
        self._sockets = []
        self._forgotten = set()
        self.url = with_port(url, self._listener.getsockname()[1])
        self.requests = []
        self.is_silent = False
        self.is_down = False
        self.lose_reply_to = None
        """The connection is cut instead of the reply to the next request that holds one of these byte strings."""
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        _close(*sockets)

    def forget(self):
        """Passes nothing more on the connections so far, and tells neither end, as a proxy does with idle ones."""
        self._forgotten.update(self._sockets)

    def lead_to(self, url):
        """Sends new connections to another server."""
        self._target = HOST, urlsplit(url).port

    def __enter__(self):
        return self

    def __exit__(self, *error):
        _close(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                if self.is_down:
                    client.close()
                    continue
                server, doomed = socket.create_connection(self._target), threading.Event()
                self._sockets += client, server
                for ends in ((client, server, doomed, True), (server, client, doomed, False)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, doomed, is_request):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if is_request:
                    self.requests.append(data)
                    if any(text in data for text in self.lose_reply_to or ()):
                        self.lose_reply_to = None
                        doomed.set()
                elif doomed.is_set():
                    break
                if not self.is_silent and source not in self._forgotten:
                    sink.sendall(data)
        _close(source, sink)


def _close(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
