"""Governed memory for LangGraph: `builder.compile(checkpointer=Checkpointer(...), store=...)`."""

from memsteward._extras import needing

with needing("langgraph"):
    from memsteward.langgraph.chat_memory import ChatMemory
    from memsteward.langgraph.checkpointer import Checkpointer
    from memsteward.langgraph.store import Store

__all__ = ["ChatMemory", "Checkpointer", "Store"]
