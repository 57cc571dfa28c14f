"""One method for each route of the API. To add a route, add its method to one of these classes."""

from memsteward.operations.actions import Actions
from memsteward.operations.conversations import Conversations
from memsteward.operations.erasure import Erasures
from memsteward.operations.keys import Keys
from memsteward.operations.memories import Memories
from memsteward.operations.oversight import Oversight
from memsteward.operations.policies import Policies
from memsteward.operations.recall import Recall
from memsteward.operations.records import Records
from memsteward.operations.requests import Requests
from memsteward.operations.runs import Runs


class Operations(
    Conversations,
    Memories,
    Recall,
    Runs,
    Actions,
    Records,
    Erasures,
    Requests,
    Policies,
    Oversight,
    Keys,
):
    """Every route."""


class _Planner(Operations):
    driver: None = None


api = _Planner()
"""The same methods as plans, for adapters: `run = yield from api.get_run(run_id)`."""
