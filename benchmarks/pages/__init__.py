"""How the time to load a page grows with what it shows: python -m benchmarks.pages"""
