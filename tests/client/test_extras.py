import importlib
import re
import sys

import pytest


@pytest.mark.parametrize(
    ("adapter", "library", "extra"),
    [
        ("adk", "google.adk", "adk"),
        ("anthropic", "anthropic", "anthropic"),
        ("langgraph", "langgraph", "langgraph"),
        ("openai_agents", "agents", "openai-agents"),
    ],
)
def test_a_missing_library_names_its_extra(monkeypatch, adapter, library, extra):
    for name in list(sys.modules):
        if name.startswith((f"memsteward.{adapter}", f"{library}.")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError) as missing:
        importlib.import_module(f"memsteward.{adapter}")
    assert f"memsteward-client[{extra}]" in str(missing.value)


@pytest.mark.parametrize(
    ("extra", "library"),
    [
        ("chroma", "chromadb"),
        ("memcached", "pymemcache"),
        ("pinecone", "pinecone"),
        ("qdrant", "qdrant_client"),
        ("redis", "redis"),
    ],
)
def test_a_stores_missing_library_names_its_extra(monkeypatch, extra, library):
    monkeypatch.delitem(sys.modules, f"memsteward.copies.{extra}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match=re.escape(f"memsteward-client[{extra}]")):
        getattr(importlib.import_module("memsteward.copies"), f"{extra.title()}Copies")
