"""A session for the OpenAI Agents SDK: `Runner.run(agent, text, session=Session(...))`."""

try:
    from memsteward.openai_agents.session import Session
except ModuleNotFoundError as missing:
    advice = "Install the extra: pip install 'memsteward-client[openai-agents]'"
    raise ModuleNotFoundError(f"{missing}. {advice}", name=missing.name) from missing

__all__ = ["Session"]
