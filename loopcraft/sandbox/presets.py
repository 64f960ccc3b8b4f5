"""Commands that can be registered by their name alone."""

from loopcraft.sandbox.program import FILE, TESTS

PRESETS = {
    "ruff": ("ruff", "check", "--isolated", "--no-cache", FILE),
    "pytest": (
        "pytest",
        "-q",
        "--tb=short",
        "--no-header",
        "-p",
        "no:cacheprovider",
        "-o",
        "pythonpath=.",
        TESTS,
    ),
}
