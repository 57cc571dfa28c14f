"""The log: warnings and errors on standard error, as text or as JSON lines."""

import json
import logging
import traceback
from datetime import UTC, datetime

from memory_api.core.errors import SetupError, Unavailable
from memory_api.core.settings import Settings

log = logging.getLogger(__name__)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record)} {record.levelname} {_message(record)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(
            {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
                "level": record.levelname.lower(),
                "logger": record.name,
                "process": record.process,
                "message": _message(record),
            }
        )


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)


def _message(record: logging.LogRecord) -> str:
    """Says where a library's error was raised, but not its message, which may quote content."""
    error = record.exc_info[1] if record.exc_info else None
    if error is None:
        return record.getMessage()
    frames = "".join(traceback.format_tb(error.__traceback__))
    # Below its first line, asyncio shows the failed task together with its error.
    headline = record.getMessage().partition("\n")[0]
    return f"{headline} ({type(error).__name__})\n{frames}"


def log_failure(what: str, error: BaseException) -> None:
    """Log where an error was raised, but not its message, which may quote content.

    A fault of the set-up is logged by its message, which is written for the operator.
    """
    cause = error.__cause__ if isinstance(error, Unavailable) else error
    if isinstance(cause, SetupError):
        log.error("%s failed. %s", what, cause)
        return
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s\n%s", what, type(error).__name__, frames)
