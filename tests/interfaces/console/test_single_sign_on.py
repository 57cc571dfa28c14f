from contextlib import closing

from playwright.sync_api import expect

from tests.harness.console import assert_accessible
from tests.harness.oidc import Provider


def test_a_browser_goes_to_a_provider_on_another_site_and_comes_back_signed_in(page, admin, clock):
    with closing(Provider(clock, host="localhost")) as provider:
        provider.trusted_by(admin)
        page.goto("/console/sign-in")
        page.get_by_label("Organisation").fill(admin.tenant.name)
        page.get_by_role("button", name="Use single sign-on").click()
        onward = page.get_by_role("link", name="Continue")
        onward.wait_for()
        assert_accessible(page)
        onward.click()
        expect(page.get_by_text("Signed in as alice")).to_be_visible()
