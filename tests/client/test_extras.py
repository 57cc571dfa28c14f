import importlib
import re
import sys

import pytest


@pytest.mark.parametrize(
    ("adapter", "library", "extra"),
    [("openai_agents", "agents", "openai-agents"), ("anthropic", "anthropic", "anthropic")],
)
def test_a_missing_library_names_its_extra(monkeypatch, adapter, library, extra):
    for name in list(sys.modules):
        if name.startswith((f"memsteward.{adapter}", f"{library}.")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match=re.escape(f"memsteward-client[{extra}]")):
        importlib.import_module(f"memsteward.{adapter}")
