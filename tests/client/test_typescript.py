"""The npm package. Its own tests are in `client-ts/test`, and run here against a real server."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.harness import node
from tests.harness.apps import openapi_document
from tests.harness.examples import code_blocks

PAGES = ["typescript", "ai-sdk"]


def test_a_generator_finds_no_default_in_a_request_and_a_reader_does():
    schemas = openapi_document()["components"]["schemas"]
    for name in ("MemoryWrite", "ProvenanceIn", "SearchRequest", "ConversationRequest"):
        assert [n for n, field in schemas[name]["properties"].items() if "default" in field] == []
    assert schemas["MemoryWrite"]["properties"]["kind"]["description"] == 'Default: `"fact"`.'


@pytest.mark.slow
def test_the_types_are_those_of_the_openapi_document():
    node.install()
    command = ["npm", "run", "--silent", "types", "--", "--check"]
    try:
        node.run(*command, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    except AssertionError as failure:
        failure.add_note("The API has changed. Run `make client-types`, and commit the result.")
        raise


@pytest.mark.slow
def test_the_clients_own_tests_compile_and_pass(admin):
    node.build()
    output = node.run("npm", "test", URL=admin.url, KEY=admin.key)
    assert re.search(r"\bpass [1-9]", output), output


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Outside the checkout, with the tarball installed and the manual's examples compiled."""
    node.install()
    # Packing compiles, which must not rewrite the files that other tests import meanwhile.
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("project")
    made = shutil.ignore_patterns("node_modules", "dist", "build")
    shutil.copytree(node.PACKAGE, source, ignore=made, dirs_exist_ok=True)
    (source / "node_modules").symlink_to(node.PACKAGE / "node_modules")
    node.run("npm", "pack", cwd=source)
    (folder / "package.json").write_text(json.dumps({"type": "module"}))
    node.run("npm", "install", "--offline", *source.glob("*.tgz"), cwd=folder)
    assert [path.name for path in folder.glob("node_modules/[!.]*")] == ["memsteward"]

    for name in ("ai", "@types"):
        (folder / "node_modules" / name).symlink_to(node.PACKAGE / "node_modules" / name)
    for page in PAGES:
        (folder / f"{page}.ts").write_text("".join(code_blocks(f"how-to/{page}.md", "ts")))
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
    node.run(node.PACKAGE / "node_modules/.bin/tsc", *options, *folder.glob("*.ts"), cwd=folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_print_what_their_page_says_from_the_tarball(project, agent, page):
    access = {"MEMSTEWARD_URL": agent.url, "MEMSTEWARD_KEY": agent.key}
    output = node.run("node", f"{page}.js", cwd=project, **access)
    promised = re.findall(r"^// (.*)", (project / f"{page}.ts").read_text(), re.MULTILINE)
    assert output.splitlines() == promised != []
