"""Run a module's `main` in a process that takes its job from a pipe, and ends with its parent."""

import os
import pickle
import sys
import threading
from typing import Any


def command(module: str) -> list[str]:
    """It imports this very code, whatever is in the working directory."""
    start = f"import sys; sys.path = sys.argv[1:]; from {module} import main; sys.exit(main())"
    return [sys.executable, "-P", "-c", start, *sys.path]


def receive() -> Any:
    """In the child: what the parent has pickled to its standard input, which it keeps open."""
    job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    return job


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
