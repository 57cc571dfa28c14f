"""Find one's way through the user's pages, as a browser without JavaScript would."""

import re
from html import unescape

from tests.harness.admin_pages import Markup

DELETE = "/console/delete"


def at(memory, action=""):
    return f"/console/memories/{memory['id']}/{action}".rstrip("/")


def deletion(memory):
    return f"{DELETE}?memories={memory['id']}"


def search(browser, words):
    return browser.submit("/console/memories/search", query=words).raise_for_status()


def follow(browser, page, label):
    """Open the first link that has this label."""
    found = re.search(rf'<a [^>]*href="([^"]+)"[^>]*>(<svg.*?</svg>)?{label}</a>', page.text)
    return browser.get(unescape(found[1]))


def send(browser, page, address, **fields):
    """Post these fields with the hidden ones of the page."""
    inputs = (a for _, a in Markup(page).elements if a.get("type") == "hidden")
    return browser.submit(address, **{a["name"]: a["value"] for a in inputs} | fields)


def delete(browser, memory):
    return send(browser, browser.get(deletion(memory)), DELETE)


def receipt_on(page):
    found = re.search(r"/console/receipts/[\w-]+", page)
    return found and found[0]
