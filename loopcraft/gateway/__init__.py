"""The one door to models: names, prices, calls, and the local model."""
