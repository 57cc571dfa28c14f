"""A session for the OpenAI Agents SDK: `Runner.run(agent, text, session=Session(...))`."""

from memsteward._extras import needing

with needing("openai-agents"):
    from memsteward.openai_agents.session import Session

__all__ = ["Session"]
