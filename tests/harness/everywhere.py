"""Search all that the API, the exports and a user's console show, as a doubting user would."""

import re
from html import unescape

from tests.harness import runs
from tests.harness.api import ALICE, ok
from tests.harness.console import Visitor, link_for


def everything_shown(admin, user, query):
    """In lower case, by where it was seen."""
    shown = {}
    for name, api in (("admin", admin), ("user", user)):
        listed = [*api.items("/v1/memories"), *api.items("/v1/memories", status="pending")]
        context = api.post("/v1/context", json={"owners": [ALICE], "query": query})
        export = api.get("/v1/export", params={"owner": ALICE})
        assert export.is_success
        shown |= {
            f"{name}'s lists": listed,
            f"{name}'s reads": [ok(api.read(memory)) for memory in listed],
            f"{name}'s histories": [api.items(f"/v1/memories/{m['id']}/history") for m in listed],
            f"{name}'s search": api.search(query, limit=50),
            f"{name}'s context": ok(context)["text"],
            f"{name}'s reviews": api.items("/v1/reviews"),
            f"{name}'s requests": api.items("/v1/requests"),
            f"{name}'s export": export.text,
        }
    shown["runs"] = [runs.shown(admin, run) for run in admin.items("/v1/runs")]
    shown["audit"] = admin.items("/v1/audit")
    return {place: str(seen).lower() for place, seen in (shown | _pages(admin)).items()}


def places_with(words, admin, user):
    return sorted(p for p, seen in everything_shown(admin, user, words).items() if words in seen)


def crawled(visitor, first):
    """Every page that links lead to, but for the audit log's many filters."""
    pages, waiting = {}, [first]
    while waiting:
        if (address := unescape(waiting.pop())) not in pages and "/audit?" not in address:
            pages[address] = visitor.get(address).text
            waiting += re.findall(r'<a [^>]*href="(/console[^"#]*)', pages[address])
    return pages


def _pages(admin):
    with Visitor(admin.url) as visitor:
        visitor.open_link(link_for(admin))
        pages = crawled(visitor, "/console")
    assert "/console/pending" in pages
    return pages
