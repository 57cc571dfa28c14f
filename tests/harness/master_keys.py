"""Master keys for tests, and a memory by which to tell that a deployment opens."""

import pytest

from memory_api.core.crypto import master_key, primitives
from memory_api.ops import key_rotation
from tests.harness.api import Api, ok
from tests.harness.service import serving


def new_key():
    return master_key.as_line(primitives.new_key()).decode().strip()


def rotate_until(services, holder, step):
    """A rotation that is interrupted right after that function."""
    real = getattr(holder, step)

    def then_crash(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(holder, step, then_crash)
        key_rotation.rotate(services)


class Keepsake:
    """One memory, in a tenant of its own."""

    def __init__(self, service):
        with service.new_tenant() as admin:
            self._key, self._memory = admin.key, admin.remember("Likes tea.")

    def read(self, url):
        with Api(url, self._key) as client:
            return client.read(self._memory)

    def opens_at(self, url):
        return ok(self.read(url))["content"] == "Likes tea."

    def opens_with(self, home, database_url, **settings):
        with serving(home, database_url, **settings) as service:
            return self.opens_at(service.url)
