from pathlib import Path

_HERE = Path(__file__).parent

# Each has a folder for each release.
RELEASED = _HERE / "released"
STORED = _HERE / "stored"
CHANGELOG = _HERE.parents[1] / "CHANGELOG.md"
