"""A connection to the real service on which requests and replies go astray."""

import httpx

LOST_REPLY, NO_CONNECTION = "lost reply", "no connection"


class FaultyWire(httpx.HTTPTransport):
    """Each of `faults` meets one request: a constant above, a reply to give instead, or None."""

    def __init__(self, *faults):
        super().__init__(verify=False)
        self.faults, self.sent = list(faults), []

    def handle_request(self, request):
        self.sent.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, httpx.Response):
            return fault
        if fault == NO_CONNECTION:
            raise httpx.ConnectError("refused")
        reply = super().handle_request(request)
        if fault == LOST_REPLY:
            reply.read()
            raise httpx.ReadTimeout("lost")
        return reply
