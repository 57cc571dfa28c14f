import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer.main

from memory_api.core.settings import Settings
from memory_api.interfaces.cli.main import app
from tests.harness.examples import code_blocks
from tests.harness.service import CHECKOUT

DOCS = CHECKOUT / "docs"
INDEX = DOCS / "README.md"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [*sorted(CHECKOUT.glob("*.md")), CHECKOUT / "client/README.md", *MANUAL]


def name_of(page):
    return str(page.relative_to(CHECKOUT))


def curl_examples(page):
    """The shell blocks that call the API. A reader pastes them in order, into one shell."""
    return "".join(block for block in code_blocks(page, "sh") if "curl " in block)


def command_names(command, prefix="memsteward"):
    members = getattr(command, "commands", None)
    if not members:
        return [prefix]
    return [
        n for name, member in members.items() for n in command_names(member, f"{prefix} {name}")
    ]


def test_every_setting_is_documented():
    page = (DOCS / "reference/configuration.md").read_text()
    assert [n for n in Settings.model_fields if f"`MEMSTEWARD_{n.upper()}`" not in page] == []


def test_every_command_is_documented():
    page = (DOCS / "reference/commands.md").read_text()
    assert [n for n in command_names(typer.main.get_command(app)) if f"`{n}" not in page] == []


def test_the_readme_leads_to_an_index_of_every_page():
    assert "(docs/README.md)" in (CHECKOUT / "README.md").read_text()
    index = INDEX.read_text()
    assert [p for p in MANUAL if p != INDEX and f"({p.relative_to(DOCS)})" not in index] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_page_and_a_heading(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#\s]*)#?([^)"\s]*)', page.read_text())
    for target, anchor in links:
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            prose = re.sub(r"```.*?```", "", linked.read_text(), flags=re.DOTALL)
            headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
            assert anchor in anchors, f"{target}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_files_and_modules_that_a_page_names_exist(page):
    text = page.read_text()
    folders = r"\.ci|alembic|benchmarks|client|docs|examples|memory_api|policies|retention|tests"
    # A test, with `::`, is named from `tests/`.
    paths = re.findall(rf'[`" ]((?:{folders})/[\w./-]*+)(?!::)', text)
    assert [path for path in paths if not (CHECKOUT / path.rstrip(".")).exists()] == []
    for module in re.findall(r"python -m ([\w.]+\w)", text):
        path = CHECKOUT / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_commands_in_the_examples_have_the_options_that_they_use(page):
    script = "".join(code_blocks(page, "sh"))
    for line in re.findall(r"^(?:\w+=\S+ )*memsteward ([^|\n]*)", script, re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line


def test_the_tests_that_hold_the_promises_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (DOCS / "concepts/reliability.md").read_text())
    assert named
    for file, test in named:
        assert f"def {test}(" in (CHECKOUT / "tests" / file).read_text(), test


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="needs jq and curl")
@pytest.mark.parametrize("page", list(filter(curl_examples, PAGES)), ids=name_of)
@pytest.mark.slow
def test_the_curl_examples_print_what_their_page_says(admin, page, tmp_path):
    script = curl_examples(page)
    # An error reply fails the script, even where the page throws the reply away.
    setup = f"""
        curl() {{ command curl --fail --show-error "$@"; }}
        memsteward() {{ {shlex.quote(sys.executable)} -m memory_api "$@"; }}
    """
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(CHECKOUT),
        "MEMSTEWARD_HOME": str(tmp_path / "home"),
        "KEY": admin.key,
        "URL": admin.url,
    }
    command = ["bash", "-euo", "pipefail", "-c", setup + script]
    output = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)
    assert output.splitlines() == re.findall(r"^# (.*)", script, re.MULTILINE) != []
