from collections.abc import Iterable
from typing import Any, Unpack

from memsteward.binding import listing, operation
from memsteward.fields import ConversationFields
from memsteward.models import Added, Chat, ChatMessage
from memsteward.plans import Call, Pages, Plan, fetch, pages, path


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

    @listing
    def list_chats(self, owner: str, *, page_size: int | None = None) -> Pages[Chat]:
        """For an admin or that user."""
        return pages(Chat, "/v1/chats", page_size, owner=owner)

    @listing
    def list_chat_messages(
        self, run_id: str, *, page_size: int | None = None
    ) -> Pages[ChatMessage]:
        return pages(ChatMessage, path("/v1/chats/{}/messages", run_id), page_size)
