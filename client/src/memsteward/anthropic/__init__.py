"""The back end of Anthropic's memory tool: `tool_runner(tools=[MemoryTool(url, key, owner=)])`."""

try:
    from memsteward.anthropic.tool import AsyncMemoryTool, MemoryTool
except ModuleNotFoundError as missing:
    advice = "Install the extra: pip install 'memsteward-client[anthropic]'"
    raise ModuleNotFoundError(f"{missing}. {advice}", name=missing.name) from missing

__all__ = ["AsyncMemoryTool", "MemoryTool"]
