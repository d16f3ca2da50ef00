"""Who served a call, in the price list's own words, from an agent's name for them or from a base URL."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

# Where an agent's or a gateway's name is not the list's. A subscription takes the prices of its maker's API.
_OTHER_NAMES = {
    "anthropic": "anthropicaws firstparty claude_code",
    "azure": "azure_openai azure_openai_responses",
    "azure_ai": "foundry",
    "bedrock": "amazon_bedrock bedrock_converse",
    "bedrock_mantle": "mantle",
    "cloudflare": "cloudflare_workers_ai",
    "cohere": "cohere_chat",
    "dashscope": "alibaba qwen",
    "fireworks_ai": "fireworks",
    "gemini": "google google_ai_ultra google_gemini_cli",
    "github_copilot": "copilot",
    "mistral": "mistralai",
    "moonshot": "moonshotai kimi",
    "nvidia_nim": "nvidia",
    "ollama": "ollama_chat",
    "openai": "openai_codex codex chatgpt",
    "together_ai": "together togetherai",
    "vercel_ai_gateway": "vercel",
    "vertex_ai": "vertex google_vertex google_vertex_anthropic",
    "xai": "x_ai",
    "xiaomi_mimo": "xiaomi",
    "zai": "z_ai zai_coding_plan",
}
_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_DOMAINS = {
    "ai-gateway.vercel.sh": "vercel_ai_gateway",
    "anthropic.com": "anthropic",
    "baseten.co": "baseten",
    "bigmodel.cn": "bigmodel",
    "cerebras.ai": "cerebras",
    "chatgpt.com": "openai",
    "dashscope-intl.aliyuncs.com": "dashscope",
    "dashscope.aliyuncs.com": "dashscope",
    "deepinfra.com": "deepinfra",
    "deepseek.com": "deepseek",
    "fireworks.ai": "fireworks_ai",
    "generativelanguage.googleapis.com": "gemini",
    "githubcopilot.com": "github_copilot",
    "groq.com": "groq",
    "minimax.io": "minimax",
    "mistral.ai": "mistral",
    "moonshot.ai": "moonshot",
    "nebius.com": "nebius",
    "novita.ai": "novita",
    "openai.azure.com": "azure",
    "openai.com": "openai",
    "openrouter.ai": "openrouter",
    "perplexity.ai": "perplexity",
    "sambanova.ai": "sambanova",
    "services.ai.azure.com": "azure_ai",
    "together.ai": "together_ai",
    "together.xyz": "together_ai",
    "x.ai": "xai",
    "z.ai": "zai",
}
# Hosts that also name a region.
_REGIONAL_HOSTS = {
    r"(us|eu|gov)\.api\.openai\.com": "openai",
    r"(?:([\w-]+)-)?aiplatform\.googleapis\.com": "vertex_ai",
    r"aiplatform\.(\w+)\.rep\.googleapis\.com": "vertex_ai",
    r"bedrock-runtime\.([\w-]+)\.amazonaws\.com": "bedrock",
    r"bedrock-mantle\.([\w-]+)\.api\.aws": "bedrock_mantle",
}
# They run on the user's own machine, so no other provider's price is theirs.
LOCAL = ("ollama", "lmstudio", "lm_studio", "llamacpp", "llama_cpp", "vllm")


@lru_cache(maxsize=1024)
def provider_name(name: str) -> str:
    # The list parts Vertex by publisher, as in "vertex_ai-anthropic_models".
    name = "vertex_ai" if name.startswith("vertex_ai") else re.sub(r"[-. ]", "_", name.strip().lower())
    return _NAMES.get(name, name)


@lru_cache(maxsize=1024)
def read_provider(name_or_host: str) -> tuple[str | None, str | None]:
    """The provider, and the region if the host gives one. An unknown host could be a gateway to anyone."""
    host = host_of(name_or_host) or ""
    for pattern, provider in _REGIONAL_HOSTS.items():
        if found := re.fullmatch(pattern, host):
            return provider, "fedramp" if found[1] == "gov" else found[1]
    by_domain = (provider for domain, provider in _DOMAINS.items() if f".{host}".endswith(f".{domain}"))
    name = provider_name(name_or_host)
    is_name = name in LOCAL or not re.search(r"[.:]", name_or_host)
    return next(by_domain, name if is_name else None), None


def host_of(url: str) -> str | None:
    """Only this much of an address is kept, since the rest may hold a credential."""
    with suppress(ValueError):
        return urlsplit(url.strip() if "//" in url else f"//{url.strip()}").hostname
    return None
