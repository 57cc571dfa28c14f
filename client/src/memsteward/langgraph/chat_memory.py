"""The two calls of a chat, for a graph: get the context, and save the turn."""

from collections.abc import Mapping
from typing import Any, Unpack

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig

from memsteward.fields import ConversationFields, SearchFields
from memsteward.langgraph.connection import Connected
from memsteward.langgraph.threads import OwnerOf, owner_from
from memsteward.operations import api
from memsteward.plans import Plan

_LATEST = 1000  # Messages. The service passes over those that it knows.
_QUERY_CHARACTERS = 4000  # Within the service's default limit, in any script.


class ChatMemory(Connected):
    """Keeps each thread as a conversation. It works with any checkpointer, or none."""

    def __init__(
        self,
        url: str,
        key: str,
        owner: OwnerOf[RunnableConfig],
        *,
        max_tokens: int | None = None,
        fields: ConversationFields | None = None,
        **client_options: Any,
    ) -> None:
        """`owner` is a name, or a function of the config. `fields` go with each turn."""
        super().__init__(url, key, **client_options)
        self._owner, self._max_tokens, self._fields = owner, max_tokens, fields or {}

    def context(self, state: Any, config: RunnableConfig, **fields: Unpack[SearchFields]) -> str:
        """Text for the system prompt: what bears on the user's latest message."""
        return self._client.perform(self._context(state, config, fields))

    async def acontext(
        self, state: Any, config: RunnableConfig, **fields: Unpack[SearchFields]
    ) -> str:
        return await self._async_client.perform(self._context(state, config, fields))

    def save(self, state: Any, config: RunnableConfig) -> None:
        """Keep the new ones of the state's `messages`. This can be a node."""
        self._client.perform(self._save(state, config))

    async def asave(self, state: Any, config: RunnableConfig) -> None:
        await self._async_client.perform(self._save(state, config))

    def _context(self, state: Any, config: RunnableConfig, fields: SearchFields) -> Plan[str]:
        asked = [each["content"] for each in _spoken(state) if each["role"] == "user"]
        query = asked[-1].strip()[-_QUERY_CHARACTERS:] if asked else None
        owner = self._owner_in(config)
        return (yield from api.context(owner, query, max_tokens=self._max_tokens, **fields)).text

    def _save(self, state: Any, config: RunnableConfig) -> Plan[None]:
        owner, thread_id = self._owner_in(config), config.get("configurable", {}).get("thread_id")
        if thread_id is None:
            raise ValueError("The config needs a `thread_id`, which names the conversation.")
        if messages := _spoken(state)[-_LATEST:]:
            yield from api.add_messages(owner, str(thread_id), messages, **self._fields)

    def _owner_in(self, config: RunnableConfig) -> str:
        if owner := owner_from(self._owner, config):
            return owner
        raise ValueError("The `owner` function found no owner in this config.")


def _spoken(state: Any) -> list[dict[str, str]]:
    """Only the text of the chat: tool results and images make no memory."""
    held = state["messages"] if isinstance(state, Mapping) else getattr(state, "messages", state)
    spoken = []
    for message in convert_to_messages(held):
        if (role := _role_of(message)) and message.text.strip():
            named = {"id": message.id, "name": message.name}
            said = {"role": role, "content": str(message.text)}
            spoken.append(said | {name: value for name, value in named.items() if value})
    return spoken


def _role_of(message: BaseMessage) -> str | None:
    if isinstance(message, AIMessage):
        return "assistant"
    # LangChain's middleware marks what it writes under the user's role, such as a summary.
    if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:
        return "user"
    return None
