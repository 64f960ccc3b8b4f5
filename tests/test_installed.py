"""CI also runs this on copies installed from a wheel and from git, named in INSTALLED_COMMAND."""

import os
import sys
from pathlib import Path

import httpx

from tests.support.judges import supporting_every_claim
from tests.support.model_server import verdicts

STATIC = Path(__file__).parent.parent / "static"


def test_the_command_runs_a_loop_and_serves_it_with_every_asset(program, models):
    program.command = [
        os.environ.get("INSTALLED_COMMAND", Path(sys.executable).parent / "loopcraft")
    ]
    models.script(
        writer=["Sorry, checkout broke."],
        judge=[supporting_every_claim(verdicts(impact="pass", apology="pass"))],
    )
    for model in ("openai/writer", "openai/judge"):
        program("price", model, 1, 1)
    run = program.json("run", STATIC.parent / "loopcraft/gallery/status-update.yaml")["run"]

    _, address = program.serve()
    with httpx.Client(base_url=address, trust_env=False) as client:
        assert "Sorry, checkout broke." in client.get(f"/runs/{run}/").text
        assert "Status update for customers" in client.get("/loops/2/").text
        files = [file for file in STATIC.rglob("*") if file.is_file()]
        assert STATIC / "vendor" / "x6.min.js" in files
        for file in files:
            assert client.get(f"/static/{file.relative_to(STATIC)}").content == file.read_bytes()
