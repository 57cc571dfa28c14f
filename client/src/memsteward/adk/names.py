"""The owners and runs that stand for ADK's apps, users and sessions."""

SESSION = "adk:session:"
"""Before a session's id, in the external id of its run."""
COPY = "adk:copy:"
"""Likewise, for the run to which release 0.1.0 copied a session that is kept elsewhere."""


def owner_prefix(app_name: str) -> str:
    """What all of an app's owners begin with, and no other app's: for a key's `owner_prefixes`."""
    return f"adk:{app_name.replace('%', '%25').replace(':', '%3A')}:"


def owner_name(app_name: str, user_id: str) -> str:
    """The owner of a user's sessions, `user:` state and memories in one app."""
    return f"{owner_prefix(app_name)}user:{user_id}"


def app_owner(app_name: str) -> str:
    """The owner of an app's `app:` state."""
    return f"{owner_prefix(app_name)}app"
