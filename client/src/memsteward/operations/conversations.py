from collections.abc import Iterable
from typing import Any, Unpack

from memsteward.binding import operation
from memsteward.fields import ConversationFields
from memsteward.models import Added
from memsteward.plans import Call, Plan, fetch


class Conversations:
    @operation
    def add_messages(
        self,
        owner: str,
        conversation: str,
        messages: Iterable[Any],
        **fields: Unpack[ConversationFields],
    ) -> Plan[Added]:
        """Keep a chat. Send its new messages, its last few turns or all of it."""
        body = {"owner": owner, "conversation": conversation, "messages": list(messages), **fields}
        return fetch(Added, Call("POST", "/v1/conversations", body))
