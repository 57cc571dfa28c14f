"""The route that keeps a chat."""

from memory_api.interfaces.http.routing import TheCaller, TheServices, api_router
from memory_api.runs.conversations import service as conversations
from memory_api.runs.conversations.schemas import ConversationRequest, ConversationResult

router = api_router("Conversations")


@router.post("/conversations")
def add_messages(
    body: ConversationRequest, services: TheServices, caller: TheCaller
) -> ConversationResult:
    """Keep the user's messages and lasting statements. A message sent again has no effect."""
    return conversations.add(services, caller, body)
