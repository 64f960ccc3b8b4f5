"""The one door to models: names, prices, calls through litellm, and the local model."""
