"""LoopCraft for other programs: REST, and any loop as a model in OpenAI's protocol."""
