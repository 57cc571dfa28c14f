"""Check the platform as pip builds the package, before it looks for any dependency."""

import runpy
import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PlatformCheck(BuildHookInterface):
    def initialize(self, version, build_data):
        check = runpy.run_path(str(Path(self.root, "scripts", "check_platform.py")))
        if fault := check["fault"]():
            sys.exit(fault)
