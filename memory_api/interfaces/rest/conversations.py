"""The routes that keep a chat, and show it to its owner."""

from memory_api.core.paging import Page
from memory_api.core.validation import Name
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router
from memory_api.runs import chats
from memory_api.runs.chats import Chat, ChatMessage
from memory_api.runs.conversations import service as conversations
from memory_api.runs.conversations.schemas import ConversationRequest, ConversationResult

router = api_router("Conversations")


@router.post("/conversations")
def add_messages(
    body: ConversationRequest, services: TheServices, caller: TheCaller
) -> ConversationResult:
    """Keep the user's messages and lasting statements. A message sent again has no effect."""
    return conversations.add(services, caller, body)


@router.get("/chats")
def list_chats(owner: Name, page: Paging, services: TheServices, caller: TheCaller) -> Page[Chat]:
    """The owner's runs in which someone spoke, newest first. For an admin or that user."""
    return chats.list_chats(services, caller, owner, page)


@router.get("/chats/{run_id}/messages")
def list_chat_messages(
    run_id: str, page: Paging, services: TheServices, caller: TheCaller
) -> Page[ChatMessage]:
    """What the user and the assistant said, without prompts or tools. Oldest first."""
    return chats.messages(services, caller, run_id, page)
