"""Governed memory for LangGraph: `builder.compile(checkpointer=Checkpointer(...), store=...)`."""

try:
    from memsteward.langgraph.chat_memory import ChatMemory
    from memsteward.langgraph.checkpointer import Checkpointer
    from memsteward.langgraph.store import Store
except ModuleNotFoundError as missing:
    missing.add_note("Install the extra: pip install 'memsteward-client[langgraph]'")
    raise

__all__ = ["ChatMemory", "Checkpointer", "Store"]
