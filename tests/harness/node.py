"""Run JavaScript with the npm packages that `client-ts/package.json` names. Mark the test slow."""

import fcntl
import os
import shutil
import subprocess
from functools import cache

import pytest

from tests.harness.service import CHECKOUT

PACKAGE = CHECKOUT / "client-ts"
QUIET = {
    "MEM0_TELEMETRY": "false",  # Its npm client knows only this spelling.
    "REDOCLY_TELEMETRY": "off",
    "DO_NOT_TRACK": "1",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
}


def run(*command, cwd=PACKAGE, stdin=None, **environment):
    """The output of `node` or `npm`, which must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | QUIET | environment,
        input=stdin or "",
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _once(stamp, sources, *command, package=PACKAGE):
    """Run the command in one test process only, and again only when its sources have changed."""
    wanted = "".join(source.read_text() for source in sources)
    with (package / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            run(*command, cwd=package)
            stamp.write_text(wanted)


@cache
def install(package=PACKAGE):
    """Install the packages, unless that was done for this `package.json`. Skips without Node."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("needs Node 20 or newer, with npm")
    command = ["npm", "install", "--ignore-scripts", "--prefer-offline"]
    sources = [package / "package.json"]
    _once(package / "node_modules/.installed", sources, *command, package=package)


@cache
def build():
    """Compile the client, so that a program can import `memsteward`."""
    install()
    sources = [PACKAGE / "tsconfig.json", *sorted((PACKAGE / "src").iterdir())]
    _once(PACKAGE / "dist/.built", sources, "npm", "run", "build")


def run_node(program, api=None, **environment):
    """The output of an ES module. `process.env` has the `URL` and `KEY` of the test client."""
    install()
    access = {"URL": api.url, "KEY": api.key} if api else {}
    return run("node", "--input-type=module", stdin=program, **access | environment)
