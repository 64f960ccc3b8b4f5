"""Run the manual's examples as a reader would, with the files that they assume."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import yaml

from tests.loopcraft.files.test_documents import sample
from tests.manual.pages import ROOT, examples_in, page_named
from tests.support.images import picture
from tests.support.loops import GOOD, PATTERN
from tests.support.model_server import calling, prompt_of

DRAFT = "Sorry for the trouble. It is fixed."
CITING_DRAFT = "Sorry, the handbook allows that [1]."
# These commands are skipped: CI runs `make` and `pip install`, and tests have no Docker.
SKIPPED_COMMANDS = re.compile(r"(\w+=\S+ )*make |pip install|docker |printf .*POSTGRES_PASSWORD")


def agreeable(request):
    """Reply in whatever format is requested, and pass any draft that says sorry."""
    if request.get("tool_choice") == "required":
        return calling(request["tools"][0]["function"]["name"], word="tides")
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    draft = re.search(r"<draft>(.*)</draft>", prompt_of(request), re.DOTALL)
    verdict = "pass" if not draft or "sorry" in draft[1].lower() else "fail"
    scales = re.findall(r'- id "(.+?)": .* Levels: ', prompt_of(request))

    def answer(criterion):
        return {"id": criterion, "verdict": 0 if criterion in scales else verdict}

    if schema:
        return json.dumps(_value_for_schema(schema, {"verdict": verdict}, answer))
    return CITING_DRAFT if "like [1]" in prompt_of(request) else DRAFT


def _value_for_schema(schema, chosen, answer):
    schema = schema.get("anyOf", [schema])[0]
    if "properties" in schema:
        given = {"evidence": "Sorry", "confidence": 1} | chosen
        return {
            key: given[key] if key in given else _value_for_schema(part, chosen, answer)
            for key, part in schema["properties"].items()
        }
    if schema.get("type") == "array":
        ids = schema["items"].get("properties", {}).get("id", {}).get("enum", ())
        return [_value_for_schema(schema["items"], answer(criterion), answer) for criterion in ids]
    return schema["enum"][0] if "enum" in schema else {"string": DRAFT}.get(schema["type"], 1)


def as_a_loop(text):
    """Return a complete loop document that contains this YAML fragment."""
    part = yaml.safe_load(text)
    if "loopcraft" in part:
        return part
    part = [part] if isinstance(part, dict) and "id" in part else part
    part = {"criteria": part} if isinstance(part, list) else part
    part = {"rubric": part} if "criteria" in part else part
    if "rubric" in part:
        part = {"review": {"kind": "evaluator", "rubric": {"criteria": [GOOD]} | part["rubric"]}}
    write = {"write": {"kind": "generator", "prompt": "Write."}}
    if "guardrails" in part:
        part |= {"nodes": write}
    part = part if "nodes" in part else {"nodes": write | part}
    inputs = sorted(set(re.findall(r"{{ (\w+) }}", text))) or ["task"]
    return {"loopcraft": 1, "inputs": inputs, "settings": {"max_rounds": 2}} | part


def write_example_files(folder):
    tutorial = examples_in(page_named("tutorial.md"))
    saved = [text for language, text in tutorial if language in ("yaml", "csv")]
    server = (ROOT / "tests" / "support" / "tool_server.py").read_text()
    files = dict(zip(("reply.yaml", "examples.csv", "tickets.csv"), saved, strict=True)) | {
        "note.yaml": examples_in(page_named("loop-file.md"))[0][1],
        "report.yaml": PATTERN.read_text(),
        "style.md": "Be brief.",
        "answers.md": "Refund it.",
        "wiki_server.py": server.replace("def look", "def search").replace("def save", "def fetch"),
        "support_agent.py": f"def answer(request):\n    return {DRAFT!r}\n",
        "warehouse/api.py": "def restock(part: str) -> str:\n    return part\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "letter.pdf").write_bytes(sample("handbook.pdf"))
    (folder / "photo.png").write_bytes(picture())


class Terminal:
    """Runs shell examples. `loopcraft` commands are forked for speed; the rest go to bash."""

    def __init__(self, program, placeholders):
        self.program, self.placeholders = program, placeholders
        program.environment["PATH"] = os.pathsep.join(
            [os.path.dirname(sys.executable), os.environ["PATH"]]
        )
        program.environment["no_proxy"] = "127.0.0.1"

    def type(self, text):
        for line in filter(None, text.replace("\\\n", " ").splitlines()):
            if not SKIPPED_COMMANDS.match(line):
                self._enter(self.substitute(line).removeprefix(".venv/bin/"))

    def substitute(self, text):
        for pattern, value in self.placeholders.items():
            text = re.sub(pattern, lambda _, value=value: value(), text)
        return text

    def _enter(self, line):
        words = shlex.split(line, comments=True)
        if words[0] == "export":
            name = words[1].partition("=")[0]
            self.program.environment[name] = self._bash(f'{line}\nprintf %s "${name}"')
        elif words[0] != "loopcraft" or ">" in words:
            self._bash(line.replace("curl ", "curl --fail-with-body "))
        elif words[-1] == "&" or words[1] == "serve":
            port = ["--port", "0"] if words[1] == "serve" else []
            process = self.program.start(*(w for w in words[1:] if w != "&"), *port)
            assert "running" in process.stdout.readline(), line
        else:
            done = self.program(*words[1:], typed="a long enough password\n")
            stated = re.search(r"# exits with (\d)", line)
            assert done.returncode == int(stated[1] if stated else 0), (
                line + done.stdout + done.stderr
            )

    def _bash(self, line):
        done = self.program("-c", line, command=[shutil.which("bash")], stdin=subprocess.DEVNULL)
        assert done.returncode == 0, line + done.stdout + done.stderr
        return done.stdout
