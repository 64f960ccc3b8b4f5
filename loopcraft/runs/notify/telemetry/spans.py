"""Convert a run's events to spans that follow OpenTelemetry's conventions for generative AI.

Spans are built from the stored events when the run ends, so a run that several processes executed
is still one trace.

Langfuse ignores the conventions' evaluation events, and takes no scores from a trace. So verdicts
are also sent in the `langfuse.*` attributes that it does show.
"""

import json
import os
from functools import cache, cached_property
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from judges.verdicts import is_failed_or_unsure
from loopcraft.engine import events
from loopcraft.engine.result import Result, as_number
from loopcraft.gateway.calls import Usage
from loopcraft.gateway.names import agent_name
from loopcraft.runs.budget.stored_requests import unpack_requests
from loopcraft.runs.models import Call, Connection, Event
from loopcraft.runs.queries.history import events_after, find_run

_CAPTURE_CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
# The conventions' name for each of litellm's and our providers, where the two differ.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "bedrock_converse": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    # A connection to any other server that speaks OpenAI's protocol.
    "other": "openai",
    "vertex": "gcp.vertex_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}


@cache
def _tracer() -> Tracer:
    """Return a tracer with a private provider, which flushes its remaining spans at exit.

    The global provider is not used, because it may belong to a host program.
    """
    name = os.environ.get("OTEL_SERVICE_NAME") or "loopcraft"
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=20_000))
    return provider.get_tracer("loopcraft")


def send_spans(result: Result) -> None:
    spans = _SpanBuilder(result)
    for row in events_after(result.run):
        spans.add_event_row(row)


class _SpanBuilder:
    def __init__(self, result: Result) -> None:
        self.result, self.run = result, find_run(result.run)
        capture_requested = os.environ.get(_CAPTURE_CONTENT_VARIABLE, "").lower() in (
            "true",
            "span_only",
            "span_and_event",
        )
        # Never export texts that the loop withholds or purges.
        is_private = self.run.is_guarded or self.run.forget_at or self.run.is_forgotten
        self.with_texts = capture_requested and not is_private
        # The spans that have not ended, keyed by "run", "node", "tool" or a call's number.
        self.open_spans: dict[str | int, Span] = {}
        self.now = 0
        self.connections: dict[str, str] = {}

    def add_event_row(self, row: Event) -> None:
        self.now = int(row.ts.timestamp() * 1e6) * 1000
        match event := row.event:
            case events.RunQueued():
                self._start_run(event)
            case events.NodeStarted():
                self._end("node")
                attributes = {"loopcraft.node.kind": event.kind, "loopcraft.round": event.round}
                self._start("node", str(event.node), "run", attributes)
            case events.CallStarted():
                self._start_call(event)
            case events.CallCompleted() | events.CallFailed():
                self._end_call(event)
            case events.ToolStarted():
                tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": event.tool}
                texts = self._text_attributes(
                    {"gen_ai.tool.call.arguments": json.dumps(event.arguments)}
                )
                self._start("tool", f"execute_tool {event.tool}", "node", tool | texts)
            case events.ToolCompleted():
                error_type = None if event.outcome == "done" else event.outcome
                self._end(
                    "tool",
                    self._text_attributes({"gen_ai.tool.call.result": event.text}),
                    error_type,
                )
            case events.NodeCompleted():
                if isinstance(event.result, events.Judgement):
                    self._record_judgement(event.result)
                self._end("node")
            case events.Decided():
                self.open_spans["node"].set_attribute("loopcraft.approved", event.approved)
            case events.RunEnded():
                self._end_run()

    def _start_run(self, setup: events.RunQueued) -> None:
        self.connections, name = setup.connections, self.run.version.loop.name
        attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": name,
            "loopcraft.run": self.run.id,
            "loopcraft.version": self.run.version.number,
            "loopcraft.production": self.run.is_production,
            "langfuse.version": str(self.run.version.number),
            "langfuse.trace.tags": [self.result.status],
        }
        input_messages = [{"role": "user", "content": json.dumps(setup.inputs, ensure_ascii=False)}]
        texts = self._text_attributes({"gen_ai.input.messages": _format_messages(input_messages)})
        self._start("run", f"invoke_workflow {name}", None, attributes | texts)

    def _end_run(self) -> None:
        result = self.result
        for key in [key for key in self.open_spans if key != "run"]:
            self._end(key)
        attributes = {"loopcraft.status": result.status, "loopcraft.cost_usd": result.cost_usd}
        texts = self._text_attributes(
            {"gen_ai.output.messages": _format_reply(result.output or "", "stop")}
        )
        self._end(
            "run", attributes | texts, "error" if result.status == events.Status.ERROR else None
        )

    def _start_call(self, call: events.CallStarted) -> None:
        provider, _, model = call.model.partition("/")
        if not model:
            provider, model = "openai", call.model
        if connection := self.connections.get(call.model):
            provider = self._providers.get(connection, provider)
        name = f"chat {model}"
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model,
            "gen_ai.request.max_tokens": call.reserved.usage.output_tokens,
        }
        if agent := agent_name(call.model):
            name = f"invoke_agent {agent}"
            attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
        if self.with_texts:
            stored = Call.objects.filter(run=self.run, number=call.call)
            sent = unpack_requests(self.run.id, stored)[call.call]
            attributes["gen_ai.input.messages"] = _format_messages(sent["messages"])
        self._start(call.call, name, "node", attributes, SpanKind.CLIENT)

    def _end_call(self, call: events.CallCompleted | events.CallFailed) -> None:
        usage, cost = call.charge.usage, as_number(call.charge.cost_usd)
        attributes: dict[str, Any] = {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens or None,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens or None,
            "gen_ai.usage.cost": cost,
            "loopcraft.cost_usd": cost,
            "loopcraft.estimated": call.charge.estimated,
        }
        if isinstance(call, events.CallFailed):
            self._end(call.call, attributes, call.failure.kind)
            return
        finish = "length" if call.cut_off else "tool_call" if call.tool_calls else "stop"
        attributes["gen_ai.response.finish_reasons"] = [finish]
        reasoning = call.thinking.tokens if call.thinking else 0
        attributes["gen_ai.usage.reasoning.output_tokens"] = reasoning or None
        attributes["langfuse.observation.usage_details"] = _langfuse_usage(usage, reasoning)
        texts = self._text_attributes({"gen_ai.output.messages": _format_reply(call.text, finish)})
        self._end(call.call, attributes | texts)

    def _record_judgement(self, judgement: events.Judgement) -> None:
        node = self.open_spans["node"]
        node.set_attribute("loopcraft.score", judgement.score)
        node.set_attribute("loopcraft.outcome", judgement.outcome.value)
        node.set_attributes(self._langfuse_attributes(judgement))
        evaluations: list[tuple[str, float, str, str]]
        evaluations = [(v.id, v.score, v.verdict, v.reason) for v in judgement.verdicts]
        if judgement.route:
            evaluations.append(("route", judgement.score, judgement.route, judgement.reason or ""))
        for name, score, label, reason in evaluations:
            attributes = {
                "gen_ai.evaluation.name": name,
                "gen_ai.evaluation.score.value": float(score),
                "gen_ai.evaluation.score.label": label,
            }
            texts = self._text_attributes({"gen_ai.evaluation.explanation": reason})
            node.add_event("gen_ai.evaluation.result", attributes | texts, self.now)  # type: ignore[arg-type]

    def _langfuse_attributes(self, judgement: events.Judgement) -> dict[str, Any]:
        verdicts = {
            v.id: {
                "verdict": v.verdict,
                "score": v.score,
                **self._text_attributes({"reason": v.reason}),
            }
            for v in judgement.verdicts
        }
        outcome = judgement.outcome.value
        output = {"outcome": outcome, "score": judgement.score, "verdicts": verdicts}
        attributes = {
            "type": "evaluator",
            "output": json.dumps(output, ensure_ascii=False),
            **{f"metadata.verdict_{v.id}": v.verdict for v in judgement.verdicts},
            **self._text_attributes({"input": judgement.draft.output}),
        }
        if missed := [v.id for v in judgement.verdicts if is_failed_or_unsure(v)]:
            attributes["status_message"] = f"Not met: {', '.join(missed)}"
        if outcome != "passed":
            attributes["level"] = "WARNING"
        return {f"langfuse.observation.{name}": value for name, value in attributes.items()}

    @cached_property
    def _providers(self) -> dict[str, str]:
        return dict(Connection.objects.values_list("name", "provider"))

    def _text_attributes(self, texts: dict[str, str]) -> dict[str, Any]:
        return texts if self.with_texts else {}

    def _start(
        self,
        key: str | int,
        name: str,
        parent: str | None,
        attributes: dict[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> None:
        context = set_span_in_context(self.open_spans[parent]) if parent else Context()
        self.open_spans[key] = _tracer().start_span(
            name, context, kind, attributes, start_time=self.now
        )

    def _end(
        self,
        key: str | int,
        attributes: dict[str, Any] | None = None,
        error_type: str | None = None,
    ) -> None:
        if span := self.open_spans.pop(key, None):
            merged = (attributes or {}) | {"error.type": error_type}
            span.set_attributes(
                {name: value for name, value in merged.items() if value is not None}
            )
            if error_type:
                span.set_status(StatusCode.ERROR)
            span.end(self.now)


def _langfuse_usage(usage: Usage, reasoning: int) -> str:
    """Split the tokens into kinds that do not overlap, because Langfuse adds up all the kinds."""
    kinds = {
        "input": max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0),
        "input_cached_tokens": usage.cached_tokens,
        "input_cache_creation": usage.cache_write_tokens,
        "output": max(usage.output_tokens - reasoning, 0),
        "output_reasoning_tokens": reasoning,
    }
    return json.dumps({kind: tokens for kind, tokens in kinds.items() if tokens})


def _format_messages(messages: list[dict[str, Any]], **extra: str) -> str:
    shaped = [
        {
            "role": message["role"],
            "parts": [{"type": "text", "content": message["content"]}],
            **extra,
        }
        for message in messages
    ]
    return json.dumps(shaped, ensure_ascii=False)


def _format_reply(text: str, finish: str) -> str:
    return _format_messages([{"role": "assistant", "content": text}], finish_reason=finish)
