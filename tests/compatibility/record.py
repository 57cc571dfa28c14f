"""Record what a release must go on supporting: `python -m tests.compatibility.record`."""

import argparse

from tests.compatibility.changelog import undeclared
from tests.compatibility.places import RELEASED, STORED
from tests.compatibility.recording import record_data
from tests.compatibility.releases import Interfaces, numbers, releases_in, this_release


def record_interfaces(release):
    today = Interfaces.of_today()
    *_, previous = (name for name in releases_in(RELEASED) if numbers(name) < numbers(release))
    breaks = today.breaks_since(Interfaces.read(RELEASED / previous))
    if refused := undeclared(breaks, release=release):
        heading = (
            f"Nothing was recorded: under {release}, CHANGELOG.md lacks these breaks, or their "
            "upgrade step."
        )
        raise SystemExit("\n".join([heading, *refused]))
    today.write(RELEASED / release)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["interfaces", "data"])
    parser.add_argument(
        "--replace", action="store_true", help="for what was recorded but never released"
    )
    given, release = parser.parse_args(arguments), this_release()
    folders = {"interfaces": RELEASED / release, "data": STORED / release}
    parts = [given.only] if given.only else list(folders)
    if any(folders[part].exists() for part in parts) and not given.replace:
        raise SystemExit(f"Release {release} is recorded already: raise the version.")
    if "interfaces" in parts:
        record_interfaces(release)
    if "data" in parts:
        record_data(STORED / release)


if __name__ == "__main__":
    main()
