"""Run each page's examples in order, in a new workspace."""

import json
import socket
import sys
import tomllib
from collections import defaultdict
from functools import cache
from importlib.metadata import EntryPoint
from types import ModuleType

import pytest
import yaml

from benchmarks import services
from canvas.mcp import configuration
from judges.checks import registry
from judges.rubric.pasted_lists import as_criterion, list_items
from loopcraft.runs.models import Delivery
from loopcraft.runs.notify import webhooks
from loopcraft.spec.loop import Loop
from tests.manual.pages import PAGES, examples_in, page_named
from tests.manual.reader import Terminal, agreeable, as_a_loop, write_example_files
from tests.support.loops import contains, loop
from tests.team.conftest import services_installed, team_services  # noqa: F401

pytestmark = pytest.mark.sqlite


@pytest.fixture
def terminal(program, models, transactional_db, monkeypatch):
    write_example_files(program.folder)
    monkeypatch.chdir(program.folder)
    monkeypatch.setattr("judges.rubric.rules._registered", {})
    models.scripts = defaultdict(lambda: [agreeable])
    for model in ("writer", "judge"):
        program("price", f"openai/{model}", 1, 1)
    program.environment |= {"WIKI_KEY": "a key", "WEB_TOKEN": "a token"}

    @cache
    def site():
        return program.serve()[1]

    def tool_server():
        with socket.create_server(("127.0.0.1", 0)) as port:
            script = [sys.executable, "wiki_server.py"]
            program.start(port.fileno(), command=script, pass_fds=[port.fileno()])
            return f"http://127.0.0.1:{port.getsockname()[1]}/mcp"

    return Terminal(
        program,
        {
            r"\bRUN\b": lambda: program.json("runs")[0]["run"],
            r"\bHASH\b": lambda: program.json("audit", "verify")["head"],
            r"http://127.0.0.1:8000": site,
            r"https://example.com/mcp": tool_server,
            r"(?<=-- )shellcheck": lambda: "true",
            r"(?<==)\.\.\.": lambda: "x" * 32,
            r"anthropic/": lambda: "openai/",
        },
    )


def run_a_loop(terminal, text):
    document = as_a_loop(terminal.substitute(text))
    (terminal.program.folder / "example.yaml").write_text(json.dumps(document))
    images = Loop.model_validate(document).image_inputs if "type: image" in text else ()
    inputs = [f"--input={n}={'@photo.png' if n in images else 'text'}" for n in document["inputs"]]
    result = terminal.program.json("run", "example.yaml", *inputs)
    assert result.get("status") in ("passed", "finished", "capped", "waiting"), (text, result)


NEED_SERVICES = ("run-it-for-a-team.md", "deployment.md")
WITH_EXAMPLES = [page for page in PAGES if examples_in(page) and page.name not in NEED_SERVICES]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_shell_yaml_and_python_examples_on_a_page_run(page, terminal, monkeypatch):
    names = {}
    for language, text in examples_in(page):
        if language == "sh":
            terminal.type(text)
        elif language == "yaml":
            run_a_loop(terminal, text)
        elif language == "python":
            monkeypatch.setenv(
                "LOOPCRAFT_TOKEN", terminal.program.environment.get("LOOPCRAFT_TOKEN", "")
            )
            exec(terminal.substitute(text), names)
            assert getattr(names.get("result"), "status", None) != "error", names["result"].reason
        else:
            assert (page.name, language) in TESTED_SEPARATELY


TESTED_SEPARATELY = {
    ("tutorial.md", "csv"),
    ("tutorial.md", "text"),
    ("checks.md", "toml"),
    ("rubrics.md", "json"),
    ("api.md", "json"),
    ("call-a-loop.md", "json"),
    ("experiments.md", "yml"),
}


def example(page, language):
    return next(text for found, text in examples_in(page_named(page)) if found == language)


def test_the_list_that_the_tutorial_pastes_becomes_two_checks_and_a_question():
    criteria = map(as_criterion, list_items(example("tutorial.md", "text")))
    assert [criterion.get("check") for criterion in criteria] == ["words", "excludes", None]


def test_the_example_check_plugin_loads_and_runs(run, models, monkeypatch):
    exec(example("checks.md", "python"), vars(package := ModuleType("my_package")))
    monkeypatch.setitem(sys.modules, "my_package", package)
    groups = tomllib.loads(example("checks.md", "toml"))["project"]["entry-points"]
    entries = lambda group: [EntryPoint(*named, group) for named in groups[group].items()]  # noqa: E731
    monkeypatch.setattr(registry, "entry_points", entries)
    monkeypatch.setattr(registry, "_plug_ins", registry._plug_ins.__wrapped__)
    models.script(writer=["Yes!", "Yes."])
    rounds = run(loop({"id": "calm", "check": "shouts"})).rounds
    assert [round_.passed for round_ in rounds] == [False, True]


def test_the_example_workflow_writes_the_comment_that_it_posts(terminal):
    steps = yaml.safe_load(example("experiments.md", "yml"))["jobs"]["experiment"]["steps"]
    folder = terminal.program.folder
    (folder / "baseline.json").write_text('{"arms": {"loop": {"pass_rate": 1}}}')
    terminal.type(steps[-2]["run"])
    assert "No regression" in (folder / steps[-1]["run"].split()[-1]).read_text("utf-8")


def test_the_example_judge_reply_is_parsed(run, models):
    models.script(writer=["a quote"], judge=[example("rubrics.md", "json")])
    [verdict] = run(loop({"id": "refund", "ask": "Is it refunded?"})).rounds[0].verdicts
    assert (verdict.verdict, verdict.evidence_found, verdict.confidence) == ("pass", True, 0.9)


def test_the_example_mcp_configuration_is_the_one_that_use_it_shows():
    shown = configuration.over_http("http://127.0.0.1:8000", with_token=True)
    assert example("call-a-loop.md", "json").strip() == shown


def test_the_example_pytest_test_judges_its_reply(terminal, models):
    blocks = (text for _, text in examples_in(page_named("python.md")))
    exec(next(text for text in blocks if "def test_" in text), names := {})
    names["test_the_reply_meets_the_rubric"]()
    assert "refunded the second charge" in str(models.requests[-1])


def test_a_webhook_payload_has_the_documented_fields(run, models):
    models.script(writer=["a"])
    webhooks.add_webhook("https://hooks.invalid/")
    run(loop(contains("a")))
    sent, shown = json.loads(Delivery.objects.get().payload), json.loads(example("api.md", "json"))
    assert (sent["type"], [*sent], [*sent["data"]]) == (shown["type"], [*shown], [*shown["data"]])


def test_the_installed_app_serves(terminal):
    terminal.type(example("deployment.md", "sh"))


def test_the_team_deployment_commands_run(terminal, team_services):  # noqa: F811
    def new_database():
        return services.new_database(team_services[0].url)

    setting_up = example("run-it-for-a-team.md", "sh")
    _, backing_up, moving = (text for _, text in examples_in(page_named("deployment.md")))
    terminal.placeholders |= {
        r"postgresql://\S+": new_database,
        r"redis://\S+": lambda: team_services[1].url,
    }
    terminal.placeholders[r"pg_dump"] = lambda: str(services.program("pg_dump"))
    terminal.placeholders[r"pg_restore"] = lambda: str(services.program("pg_restore"))
    terminal.program.environment["EMPTY_DATABASE_URL"] = new_database()
    for commands in (moving, backing_up, setting_up):
        terminal.type(commands)
