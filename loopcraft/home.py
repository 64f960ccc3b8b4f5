"""Where LoopCraft keeps its data."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    folder = os.environ.get("LOOPCRAFT_HOME") or user_data_path("loopcraft", appauthor=False)
    return Path(folder).expanduser().resolve()


def models_folder() -> Path:
    """Apart from the rest on request, so that several workspaces can share one download."""
    folder = os.environ.get("LOOPCRAFT_MODELS_DIR") or home() / "models"
    return Path(folder).expanduser().resolve()
