"""The picker of statements, with a real embedder and no database."""

from pathlib import Path
from types import SimpleNamespace

from memory_api.runs.picking import Said, pick
from tests.harness.embedders import default_embedder

NOWHERE = Path(__file__, "no folder")


def picked(*texts, recalled=(), embedder=None, home=NOWHERE):
    """Each text is a message, or a (speaker, message) pair."""
    services = SimpleNamespace(
        embedder=embedder or default_embedder(), settings=SimpleNamespace(home=home)
    )
    pairs = [(None, text) if isinstance(text, str) else text for text in texts]
    return pick(services, [Said(n, text, by) for n, (by, text) in enumerate(pairs, 1)], recalled)


def picks(*texts, **options):
    return [statement.text for statement in picked(*texts, **options).statements]
