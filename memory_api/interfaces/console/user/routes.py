"""Every router of the user's pages."""

from memory_api.interfaces.console.user import (
    chats,
    data,
    deletion,
    lists,
    memories,
    pending,
    requests,
)

USER_ROUTERS = (
    lists.home,
    lists.router,
    memories.router,
    pending.router,
    chats.router,
    deletion.router,
    requests.router,
    data.router,
)
