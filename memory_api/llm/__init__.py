"""The optional language model: any server that speaks OpenAI's chat completions."""

from memory_api.llm.errors import ModelFailed, ModelUnavailable
from memory_api.llm.model import Fact, LanguageModel

__all__ = ["Fact", "LanguageModel", "ModelFailed", "ModelUnavailable"]
