"""A model behind any of three APIs. The SDKs are imported on use, and do no retrying: every call gets its own row."""

from pathlib import Path

from bridge.follower.personas.models.common import Model, ModelError
from bridge.follower.personas.settings import ModelSettings

__all__ = ["Model", "ModelError", "open_model"]


def open_model(settings: ModelSettings, media_folder: Path) -> Model:
    if settings.dialect == "anthropic":
        from bridge.follower.personas.models.anthropic_messages import AnthropicMessages

        return AnthropicMessages(settings, media_folder)
    if settings.dialect == "openai-responses":
        from bridge.follower.personas.models.openai_responses import OpenAiResponses

        return OpenAiResponses(settings, media_folder)
    from bridge.follower.personas.models.openai_chat import OpenAiChat

    return OpenAiChat(settings, media_folder)
