"""The back end of Anthropic's memory tool: `tool_runner(tools=[MemoryTool(url, key, owner=)])`."""

from memsteward._extras import needing

with needing("anthropic"):
    from memsteward.anthropic.tool import AsyncMemoryTool, MemoryTool

__all__ = ["AsyncMemoryTool", "MemoryTool"]
