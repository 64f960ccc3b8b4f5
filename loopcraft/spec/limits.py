"""How large a loop and its inputs may be. Each limit sits far above real use."""

DEPTH = 40
# These two count an alias as all that it stands for.
VALUES = 100_000
CHARACTERS = 4_000_000

NODES = 500
EDGES = 2000
INPUTS = 100
# Also of references and of rules, for each evaluator.
CRITERIA = 200
INPUT_CHARACTERS = 2_000_000
CONDITION_CHARACTERS = 1000
