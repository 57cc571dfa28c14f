"""The optional language model: any server that speaks OpenAI's chat completions."""

from memory_api.ml.llm.chat import ModelFailed, ModelUnavailable
from memory_api.ml.llm.facts import Fact, Line
from memory_api.ml.llm.model import LanguageModel

__all__ = ["Fact", "LanguageModel", "Line", "ModelFailed", "ModelUnavailable"]
