"""The environment variables in which litellm looks for each provider's key."""

# For providers whose key is not, or not only, in PROVIDER_API_KEY.
_KEY_VARIABLES = {
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"),
    "vertex_ai": ("VERTEXAI_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"),
    "together_ai": ("TOGETHER_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHERAI_API_KEY"),
    "fireworks_ai": ("FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"),
    "perplexity": ("PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"),
    "ollama_chat": ("OLLAMA_API_KEY",),
    "cohere_chat": ("COHERE_API_KEY",),
}


def key_variables(prefix: str) -> tuple[str, ...]:
    """Return the names of the variables, in the order in which they are tried."""
    return _KEY_VARIABLES.get(prefix, (f"{prefix.upper()}_API_KEY",))
