"""The embedded model: fetched from the hub, converted to GGUF, and served by llama.cpp."""
