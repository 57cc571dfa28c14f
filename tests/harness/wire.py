"""Connections to the real service on which requests go astray, or travel together."""

import json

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


class GatheringWire(httpx.HTTPTransport):
    """Holds back puts of records until `deliver`, so that a long run costs few requests."""

    def __init__(self):
        super().__init__(verify=False)
        self._held = []

    def handle_request(self, request):
        if request.method == "POST" and request.url.path.endswith("/records"):
            self._held.append(request)
            return httpx.Response(200, json={"put": 0, "deleted": 0})
        return super().handle_request(request)

    def deliver(self, api):
        (path,) = {request.url.path for request in self._held}
        puts = [put for request in self._held for put in json.loads(request.content)["put"]]
        api.post(path, json={"put": puts}).raise_for_status()
