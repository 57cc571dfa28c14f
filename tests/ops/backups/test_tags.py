import pytest

from memory_api.ops import conversion
from tests.harness.unconverted import unconvert

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("older", ["data", "keys"])
def test_tags_are_found_when_one_file_is_from_before_the_conversion(site, older):
    memory = site.admin.remember("Has a scan.", tags=["oncology"], purposes=["care"])
    site.admin.remember("Likes tea.", tags=["food"])
    unconvert(site.service, site.admin)
    site.back_up(older)
    assert conversion.convert(site.service.services)
    site.back_up("keys" if older == "data" else "data")
    with site.restored() as (_, service, admin):
        for _ in range(2):
            assert admin.items("/v1/memories", tag="oncology") == [memory]
            assert conversion.convert(service.services)
