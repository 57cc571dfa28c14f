"""A limit on a request's address, headers and trailers, which Uvicorn would gather without end."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from memory_api.web.problems import problem_response

LONGEST_HEAD = 128 * 1024


class BoundedHeads(HttpToolsProtocol):
    _gathered = 0  # Since the parser last handed anything on. It may miss part of one read.

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > LONGEST_HEAD and not self.transport.is_closing():
            self._refuse()

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)

    def _refuse(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            detail = f"The address and headers must be at most {LONGEST_HEAD} bytes."
            reply = problem_response(431, "too_large", detail)
            headers = [*reply.raw_headers, (b"connection", b"close")]
            lines = b"".join(b"%s: %s\r\n" % header for header in headers)
            self.transport.write(STATUS_LINE[431] + lines + b"\r\n" + reply.body)
        self.transport.close()
