"""A server on loopback that speaks OpenAI's chat completions, with replies that a test sets."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop"):
    return json.dumps(
        {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}
    )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        self.server.meanwhile()
        status, reply = self.server.reply
        if status == "hang":
            self.server.finished.wait()
        elif status != "drop":
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply.encode())

    def log_message(self, *args):
        pass


@contextmanager
def chat_server():
    """Set its `reply` to (status, body). `meanwhile` is called before it answers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.finished, server.meanwhile = [], threading.Event(), lambda: None
        server.url = f"http://127.0.0.1:{server.server_port}/v1/"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.finished.set()
            server.shutdown()
