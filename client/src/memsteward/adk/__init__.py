"""Google ADK's session and memory services, kept in memsteward. Needs the extra `adk`."""

from memsteward._extras import needing

with needing("adk"):
    from memsteward.adk.memory import MemoryService
    from memsteward.adk.names import app_owner, owner_name, owner_prefix
    from memsteward.adk.sessions import SessionService

__all__ = ["MemoryService", "SessionService", "app_owner", "owner_name", "owner_prefix"]
