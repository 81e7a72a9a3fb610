"""An HTTP proxy on loopback that refuses everything, so that a third-party client reaches no other host."""

import socketserver
import threading
from contextlib import contextmanager


class _Refusing(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.asked.append(self.rfile.readline().decode(errors="replace").strip())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def dead_end():
    """Yields the variables that send a client there. It fails the test if the client has tried."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Refusing) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        variables = dict.fromkeys(
            ("http_proxy", "https_proxy", "all_proxy"), f"http://127.0.0.1:{server.server_address[1]}"
        )
        variables["no_proxy"] = "127.0.0.1"
        try:
            yield variables | {name.upper(): value for name, value in variables.items()}
        finally:
            server.shutdown()
    assert server.asked == [], "the client asked for another host than its server"
