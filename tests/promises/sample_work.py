"""Fill a workspace with something of every stored kind, through the commands, API and pages."""

import base64
import re
import signal
import sqlite3
import time
from contextlib import closing

from tests.manual.reader import agreeable
from tests.promises import scripted
from tests.promises.client import Client
from tests.support.agent_server import with_agent
from tests.support.images import photo_loop, picture
from tests.support.loops import checker, contains, gated, graph, loop, router, writer
from tests.support.model_server import Say, prompt_of, refuse, yes
from tests.support.program import wait_until

PASSWORD = "a password for this test"
FILES = ("every-key.yaml", "smallest.json")
_HANDBOOK = b"<html><body><h1>Handbook</h1><p>Refunds take five days.</p></body></html>"
_TOOL = 'def look(word: str) -> str:\n    """Look a word up."""\n    return word\n'


def on_a_topic(name):
    criterion = {"id": "good", "ask": "Is it finished?"}
    document = loop(criterion, prompt="Write on {{ topic }}.", inputs=["topic"], max_rounds=2)
    return document | {"name": name, "id": name.lower()}


def every_stage():
    """Return a loop whose run has most kinds of event."""
    write = writer("Write from {{ nodes.search.output }}", artifact="note.md", plan=True, drafts=2)
    review = checker(
        {"id": "lint", "check": "command", "command": "lint"},
        {"id": "polite", "ask": "Is it polite?"},
        {"id": "facts", "supported_by": ["search"]},
        model="openai/odds",
        method="probability",
        escalate={"model": "openai/other"},
    )
    review["rubric"] |= {"references": ["policy.md"], "sources": ["search"]}
    nodes = {
        "triage": router("long", "short") | {"model": "openai/other"},
        "search": {"kind": "retriever", "documents": ["handbook*"], "query": "refunds"},
        "write": write | {"model": "openai/other", "tools": {"allow": ["look"], "first": "look"}},
        "review": review,
    }
    edges = ("triage search", "search write", "write review", "review finish passed")
    document = graph(nodes, *edges, "review write failed", max_rounds=1)
    guardrails = {"banned_terms": "warn", "terms": ["trouble"]}
    return document | {"name": "Every stage", "guardrails": guardrails}


def wait_for(condition):
    wait_until(condition, seconds=600)


def encoded(content):
    return base64.b64encode(content).decode()


def rows_on(*topics):
    return [{"topic": topic} for topic in topics]


class SampleWork:
    def __init__(self, program, models, agent, webhook_url):
        self.program, self.models = program, models
        self.agent, self.webhook_url = agent, webhook_url
        # The API's paths of what was stored, beyond those that its lists lead to.
        self.paths = []
        self.facts = {"password": PASSWORD, "cancelled": [], "unfinished": []}

    def write(self):
        self.models.script(
            writer=[scripted.writer],
            judge=[scripted.judge],
            other=[refuse(500), agreeable],
            odds=[yes(0.6)],
        )
        self.add_accounts_and_tools()
        server, address = self.program.serve()
        with closing(Client(address, self.facts["token"], PASSWORD)) as self.client:
            self.add_settings()
            self.add_runs()
            self.add_production()
            self.add_finished_batches()
            self.add_edits()
            self.add_unfinished_batches()
        server.kill()
        self.add_paused_run()
        self.facts["head"] = self.program.json("audit", "verify")["head"]

    def command(self, *arguments, **options):
        done = self.program(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def query(self, sql, *parameters):
        with closing(sqlite3.connect(self.program.home / "loopcraft.sqlite3")) as database:
            return database.execute(sql, parameters).fetchone()[0]

    def add_loop(self, document):
        return self.client.api("/loops", {"document": document})["id"]

    def run(self, loop_id, **inputs):
        result = self.client.api(f"/loops/{loop_id}/runs?wait=300", {"inputs": inputs})
        assert result["status"] != "error", result["reason"]
        return result["run"]

    def revision(self, loop_id):
        self.client.get(f"/loops/{loop_id}/")
        return str(self.query("SELECT revision FROM canvas_board WHERE loop_id = ?", loop_id))

    def wait_for_batches(self):
        wait_for(lambda: not self.query("SELECT count(*) FROM runs_batch WHERE is_running"))

    def add_accounts_and_tools(self):
        administrator = ("--role", "administrator")
        self.command("users", "add", "administrator", *administrator, typed=f"{PASSWORD}\n")
        self.facts["token"] = self.command("tokens", "add", "tests", *administrator)
        (self.program.folder / "shelf.py").write_text(_TOOL)
        self.command("tools", "add", "look", "--function", "shelf:look", "--read-only", "look")
        self.command("tools", "add", "notify", "--webhook", self.webhook_url)
        self.command("commands", "add", "lint", "--no-isolation", "--", "/usr/bin/true")
        url = f"{self.agent.url}?code=a-code-for-this-test"
        agent = ("--url", url, "--header", "X-Team: help", "--max-cost", "0.01")
        self.command("agents", "add", "support", *agent)
        for name in FILES:
            self.command("import", name)
        self.facts["files"] = {name: number for number, name in enumerate(FILES, start=1)}

    def add_settings(self):
        client = self.client
        for model in self.models.scripts:
            client.submit("/settings/price/", {"model": f"openai/{model}", "input": 1, "output": 2})
        client.submit("/settings/limit/", {"limit": 50})
        connection = {"name": "mine", "address": "https://models.invalid/v1", "model": "m"}
        connection |= {"key": "a-key-for-this-test", "body": '{"team": "help"}'}
        connection |= {"header_name": "X-Team", "header_value": "a-header-for-this-test"}
        client.submit("/settings/connections/new/other/", connection)
        client.submit("/settings/defaults/", {"writer": "openai/writer", "judge": "openai/judge"})
        client.api("/documents", {"name": "policy.md", "text": "Be brief."})
        client.api("/documents", {"name": "handbook.html", "base64": encoded(_HANDBOOK)})
        client.api("/webhooks", {"url": self.webhook_url})
        wrong = {"name": "nobody", "password": "wrong"}
        client.post("/sign-in/", data=wrong, headers=client.csrf_header)

    def add_runs(self):
        client = self.client
        self.run(self.add_loop(every_stage()))

        photo = {"name": "photo.png", "base64": encoded(picture((8, 8)))}
        self.run(self.add_loop(photo_loop(prompt="Write on easy photos: {{ photo }}")), photo=photo)

        self.agent.script({"output": "DONE", "cost_usd": 0.002, "sources": ["A source."]})
        support = with_agent(contains("DONE"), prompt="{{ topic }}", inputs=["topic"])
        self.add_loop(support | {"name": "Support", "id": "support"})
        turns = [("user", "Hello."), ("assistant", "Hello."), ("user", "Is it done?")]
        messages = [{"role": role, "content": text} for role, text in turns]
        tags = {"user": "customer-1", "metadata": {"ticket": "7"}}
        client.call("/v1/chat/completions", {"model": "support", "messages": messages, **tags})

        self.models.script(writer=["Turn encryption on."])
        self.run(self.add_loop(loop(contains("on"), keep_texts_days=0) | {"name": "Forgotten"}))
        fix = self.add_loop(gated() | {"name": "A fix", "id": "fix"})
        approved = self.run(fix)
        decision = {"approved": True, "text": "Turn it on.", "comment": "Shorter."}
        digest = client.api(f"/approvals/{approved}")["digest"]
        client.api(f"/approvals/{approved}", decision | {"digest": digest})
        waiting = client.api(f"/loops/{fix}/runs?wait=300", {}, headers={"Idempotency-Key": "one"})
        self.facts["waiting"] = waiting["run"]
        self.facts["unfinished"].append(f"/runs/{waiting['run']}")
        self.models.script(writer=[scripted.writer])

    def add_production(self):
        client, notes = self.client, self.add_loop(on_a_topic("Notes"))
        client.api(f"/loops/{notes}/versions", {"document": on_a_topic("Notes") | {"name": "Two"}})
        for version in (1, 2):
            client.api(f"/loops/{notes}/publish", {"version": version})
        client.api(f"/loops/{notes}/rollback", {})
        limits = {"min_pass_percent": 90, "min_runs": 1, "sample_percent": 100}
        client.api(f"/loops/{notes}/monitor", limits, "PATCH")

        failed = self.run(notes, topic="hard a")
        wait_for(lambda: client.api(f"/loops/{notes}/monitor")["alerts"])
        feedback = {"label": "bad", "comment": "Unfinished.", "output": "A better text. DONE"}
        client.api(f"/runs/{failed}/feedback", feedback)
        client.api(f"/runs/{failed}/continue?wait=300", {"round": 1, "text": "An edit. DONE"})

        by_odds = on_a_topic("Odds")
        by_odds["nodes"]["review"] |= {"model": "openai/odds", "method": "probability"}
        trial = {"output": "A text.", "inputs": {"topic": "easy b"}}
        judged = client.api(f"/loops/{self.add_loop(by_odds)}/judge?wait=300", trial)["run"]
        self.models.script(odds=["It does not say that it is finished."])
        client.api(f"/runs/{judged}/explain", {"criterion": "good"})
        self.paths += [f"/loops/{notes}/publications", f"/runs/{failed}/feedback"]

    def add_examples(self, loop_id, *texts):
        for text in texts:
            form = {"output": text, "label": "good" if "DONE" in text else "bad"}
            self.client.get(f"/loops/{loop_id}/")
            path = f"/loops/{loop_id}/calibration/review/paste/"
            self.client.submit(path, form | {"input-topic": "easy c"})

    def start_table(self, loop_id, *topics):
        body = {"name": "Topics", "rows": rows_on(*topics), "at_once": 1}
        return f"/batches/{self.client.api(f'/loops/{loop_id}/batches', body)['id']}"

    def add_dataset(self, loop_id, *topics):
        body = {"name": "Topics", "rows": rows_on(*topics)}
        return self.client.api(f"/loops/{loop_id}/datasets", body)["id"]

    def start_experiment(self, loop_id, *topics):
        body = {"dataset": self.add_dataset(loop_id, *topics), "at_once": 1, "best_of_n": False}
        return f"/experiments/{self.client.api(f'/loops/{loop_id}/experiments', body)['id']}"

    def start_optimization(self, loop_id, *topics):
        form = {"revision": self.revision(loop_id), "dataset": self.add_dataset(loop_id, *topics)}
        self.client.submit(f"/loops/{loop_id}/experiments/optimize/start/", form | {"attempts": 1})
        return f"/optimizations/{self.query('SELECT max(id) FROM experiments_optimization')}"

    def start_calibration(self, loop_id):
        path = f"/loops/{loop_id}/calibration/review/calibrate/start/"
        self.client.submit(path, {"revision": self.revision(loop_id)})
        return f"/calibrations/{self.query('SELECT max(batch_id) FROM lab_job')}"

    def start_alignment(self, loop_id):
        return f"/alignments/{self.client.api(f'/loops/{loop_id}/alignments', {})['id']}"

    def start_workbench(self, loop_id):
        page = self.client.get(f"/loops/{loop_id}/rubric/grid/").text
        plan = re.search(r'data-command="judge" value="([^"]+)"', page)[1]
        self.client.submit(f"/loops/{loop_id}/rubric/judge/", {"plan": plan})

    def add_finished_batches(self):
        client, finished = self.client, self.add_loop(on_a_topic("Finished"))
        table = self.start_table(finished, "easy d", "hard e")
        experiment = self.start_experiment(finished, "taught f")
        self.start_optimization(finished, "easy g")
        self.add_examples(finished, "One. DONE", "Two.")
        self.start_workbench(finished)
        self.wait_for_batches()
        self.start_calibration(finished)
        self.wait_for_batches()
        self.paths.append(self.start_alignment(finished))

        passed, failed = (row["number"] for row in client.api(f"{table}/rows")["items"])
        client.api(f"{table}/rows/{passed}/accept", {})
        client.api(f"{table}/rows/{failed}/label", {"label": "bad"})
        client.api(f"{table}/rows/{failed}/edit", {"text": "An edited row. DONE"})
        row = client.api(f"{experiment}/preferences/next")["row"]
        client.api(f"{experiment}/preferences", {"row": row, "better": "tie"})
        self.wait_for_batches()

    def add_edits(self):
        """Leave a canvas half edited, with a kept copy and a saved rubric."""
        document = on_a_topic("Edited")
        document["nodes"]["write"]["model"] = "local//home/someone/models/small.gguf"
        edited = self.add_loop(document)

        def edit(action, **form):
            headers = {"X-Revision": self.revision(edited)}
            return self.client.submit(f"/loops/{edited}/edit/{action}/", form, headers)

        edit("yaml", text=f"# A comment.\n{self.client.get(f'/loops/{edited}/export/').text}")
        edit("add-node", kind="retriever")
        sql = "SELECT id FROM canvas_node WHERE board_id = ? AND kind = 'evaluator'"
        evaluator = f"node-{self.query(sql, edited)}"
        self.client.submit(f"/loops/{edited}/rubrics/{evaluator}/", {"name": "Finished"})
        edit("change", row=evaluator, name="half typed")
        self.client.get(f"/loops/{self.facts['files']['every-key.yaml']}/")

    def hold_slow_texts(self):
        """Make the judge wait on each draft that says "slow". Return the gate and held requests."""
        gate, held = self.models.gate(), []

        def judge(request):
            is_slow = "slow" in prompt_of(request)
            held.extend([request] if is_slow else [])
            return Say(scripted.judge(request), gate=gate if is_slow else None)

        self.models.script(judge=[judge])
        return gate, held

    def add_unfinished_batches(self):
        """Cancel a table, and leave a batch of every kind with a call in flight."""
        client, topics = self.client, ("easy h", "taught slow", "hard i")
        unfinished = self.add_loop(on_a_topic("Unfinished"))
        gate, held = self.hold_slow_texts()
        cancelled = self.start_table(unfinished, *topics)
        wait_for(lambda: held)
        client.api(f"{cancelled}/cancel", {})
        gate.set()
        self.wait_for_batches()
        self.facts["cancelled"].append(cancelled)

        _, held = self.hold_slow_texts()
        aligned = self.add_loop(on_a_topic("Aligned"))
        for loop_id in (unfinished, aligned):
            self.add_examples(loop_id, "One. DONE", "A slow one.")
        self.start_workbench(unfinished)
        self.facts["unfinished"] += [
            cancelled,
            self.start_table(unfinished, *topics),
            self.start_experiment(unfinished, *topics),
            self.start_optimization(unfinished, "taught slow"),
            self.start_calibration(unfinished),
            alignment := self.start_alignment(aligned),
        ]
        self.paths.append(alignment)
        # The calibration judges the slow example twice.
        wait_for(lambda: len(held) == 7)
        running = "SELECT count(*) FROM runs_run WHERE status = 'running'"
        wait_for(lambda: self.query(running) == len(held))

    def add_paused_run(self):
        gate, before = self.models.gate(), len(self.models.requests)
        self.models.script(writer=[Say("first", gate=gate)])
        process = self.program.start("run", "smallest.json", "--input", "topic=taught j")
        wait_for(lambda: len(self.models.requests) > before)
        self.facts["paused"] = self.query("SELECT id FROM runs_run ORDER BY created DESC")
        self.facts["unfinished"].append(f"/runs/{self.facts['paused']}")
        process.send_signal(signal.SIGTERM)
        # The command waits 3 seconds for the call in flight, and then pauses the run.
        time.sleep(1)
        gate.set()
        process.wait()
