"""What both engines are given to do."""

RUNS = 200
ROUNDS = 3
CALL_SECONDS = 0.5

PROMPT = "Write a note about {{ topic }}."
QUESTION = "Is it final?"
