"""Is the default judge any good? python -m benchmarks.judge DATA_FOLDER"""
