import json

from click.testing import CliRunner

from loopcraft.cli import main
from tests.loopcraft.batches.conftest import batch, batches, command  # noqa: F401
from tests.support.loops import loop
from tests.support.topics import on_topics, topics


def test_an_edit_saved_on_windows_is_judged_as_it_was_typed(run, models, tmp_path):
    models.script(writer=["Far too long"])
    first = run(loop({"id": "short", "check": "characters", "max": 6}, max_rounds=1))
    (file := tmp_path / "edit.txt").write_bytes("Hi\r\nZoë\r\n\r\n".encode("utf-8-sig"))
    done = CliRunner().invoke(main, ["continue", first.run, "--edit", str(file), "--json"])
    result = json.loads(done.stdout)
    assert (result["status"], result["output"]) == ("passed", "Hi\nZoë")


def test_a_rows_edit_is_read_in_the_same_way(batch, batches, tmp_path):  # noqa: F811
    batch(on_topics(), topics(hard=1))
    (file := tmp_path / "edit.txt").write_bytes(b"Mine,\r\nDONE\r\n")
    [row] = batches("edit", 1, file).rows
    assert (row["status"], row["output"]) == ("edited", "Mine,\nDONE")


def test_a_file_to_judge_may_have_windows_line_ends(command, loop_file, tmp_path):  # noqa: F811
    file = loop_file(loop({"id": "line", "check": "regex", "pattern": "(?m)^a$"}))
    (text := tmp_path / "text.txt").write_bytes(b"a\r\nb\r\n")
    assert command("judge", file, "--output-file", text, "--json").printed["status"] == "passed"
