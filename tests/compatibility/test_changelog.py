"""A breaking change passes only if the changelog declares it, with an upgrade step."""

import pytest

from tests.compatibility import changelog, record
from tests.compatibility.changelog import undeclared
from tests.compatibility.releases import Interfaces, releases_in
from tests.harness.examples import code_blocks

ROUTE, SETTING = "GET /v1/old: route removed", "settings MEMSTEWARD_OLD: removed"
HEADINGS = "# Changelog\n\n## Unreleased\n\n### Breaking changes\n\n"
ITEM = f"- One route does both jobs. `{ROUTE}`\n  Upgrade: call `GET /v1/new`.\n"


def test_a_declared_break_is_accepted_and_excuses_no_other():
    assert undeclared([ROUTE, SETTING], HEADINGS + ITEM) == [SETTING]


def test_an_item_may_declare_several_breaks_and_wrap_anywhere():
    item = f"- Both go: `{SETTING}`, `GET /v1/old:\n  route removed`.\n\n  Upgrade:\n  Drop them.\n"
    assert undeclared([ROUTE, SETTING], HEADINGS + item) == []


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("# Changelog\n", id="nothing declared"),
        pytest.param(f"{HEADINGS}- `{ROUTE}`\n", id="no step"),
        pytest.param(f"{HEADINGS}- `{ROUTE}`\n  Upgrade: ...\n\nOther text.\n", id="empty step"),
        pytest.param(
            f"{HEADINGS}- `{ROUTE}`\n- `{SETTING}` Upgrade: unset it.\n", id="not its step"
        ),
        pytest.param(f"{HEADINGS}- `GET /v1/old` Upgrade: stop calling it.\n", id="half quoted"),
        pytest.param(f"{HEADINGS}### Changed\n\n{ITEM}", id="under another heading"),
        pytest.param(
            f"## Unreleased\n\n## 0.2.0\n\n### Breaking changes\n\n{ITEM}", id="an earlier release"
        ),
    ],
)
def test_a_break_that_is_not_fully_declared_still_fails(text):
    assert undeclared([ROUTE], text) == [ROUTE]


def test_the_documented_declaration_is_accepted():
    [example] = code_blocks("reference/compatibility.md", "markdown")
    assert undeclared(["settings MEMSTEWARD_POOL_SIZE: removed"], example) == []


def test_a_release_is_recorded_only_once_its_breaks_are_declared(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "RELEASED", tmp_path)
    monkeypatch.setattr(changelog, "CHANGELOG", log := tmp_path / "CHANGELOG.md")
    earlier = Interfaces({"paths": {"/v1/old": {"get": {}}}}, {"memsteward old": {}})
    earlier.write(tmp_path / "0.9.0")
    headings = HEADINGS.replace("Unreleased", "0.10.0")
    command = "- `memsteward old: removed` Upgrade: run `memsteward new`.\n"

    log.write_text(HEADINGS + command + headings + ITEM)
    with pytest.raises(SystemExit, match="memsteward old: removed") as refusal:
        record.record_interfaces("0.10.0")
    assert ROUTE not in str(refusal.value)
    assert releases_in(tmp_path) == ["0.9.0"]

    log.write_text(headings + ITEM + command)
    record.record_interfaces("0.10.0")
    assert releases_in(tmp_path) == ["0.9.0", "0.10.0"]
    assert Interfaces.read(tmp_path / "0.9.0") == earlier
    assert "/v1/memories" in Interfaces.read(tmp_path / "0.10.0").openapi["paths"]

    log.write_text(headings + ITEM)  # Recorded again, it is still compared with the one before.
    with pytest.raises(SystemExit, match="memsteward old: removed"):
        record.record_interfaces("0.10.0")


def test_a_recorded_release_is_not_replaced_unasked():
    with pytest.raises(SystemExit, match="recorded already"):
        record.main([])
