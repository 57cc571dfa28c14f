"""The client of memsteward: `Client(url, key)`, or `AsyncClient` with the same methods."""

from memsteward.client import AsyncClient, Client
from memsteward.errors import (
    ActionFailed,
    ActionInDoubt,
    ActionNotPerformed,
    ApiError,
    AwaitingApproval,
    Conflict,
    Forbidden,
    Gone,
    HeldForReview,
    Invalid,
    MemstewardError,
    NotFound,
    Rejected,
    StaleRevision,
    TooFast,
    TooLarge,
    Unauthenticated,
    Unavailable,
    Unreachable,
)
from memsteward.retries import Retries
from memsteward.run import AsyncRun, Run

__all__ = [
    "ActionFailed",
    "ActionInDoubt",
    "ActionNotPerformed",
    "ApiError",
    "AsyncClient",
    "AsyncRun",
    "AwaitingApproval",
    "Client",
    "Conflict",
    "Forbidden",
    "Gone",
    "HeldForReview",
    "Invalid",
    "MemstewardError",
    "NotFound",
    "Rejected",
    "Retries",
    "Run",
    "StaleRevision",
    "TooFast",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "Unreachable",
]
