"""Form fields that accept any input. What was typed is saved, and the loop validator checks it."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.urls import reverse_lazy


def with_unix_newlines(text: str) -> str:
    """Convert CRLF to LF, because browsers submit every line break as CRLF."""
    return text.replace("\r\n", "\n")


class Line(forms.Field):
    """A one-line text field. Blank becomes None, which leaves the key out of the document."""

    def __init__(self, label: str, placeholder: str = "", help_text: str = "") -> None:
        super().__init__(label=label, required=False, help_text=help_text)
        self.widget.attrs["autocomplete"] = "off"
        if placeholder:
            self.widget.attrs["placeholder"] = placeholder

    def to_python(self, value: Any) -> Any:
        return with_unix_newlines(value or "").strip() or None


class StoredName(Line):
    """A name that examples and datasets use. The page saves it only when its field is left.

    Each save rewrites those, and a half-typed name could replace one of their other keys.
    """

    widget = forms.TextInput(attrs={"data-saved-on-leaving": True})


class Number(Line):
    # Not a number input: that submits a typo as an empty value, which would remove a budget.
    widget = forms.TextInput(attrs={"inputmode": "decimal", "class": "number"})


class Verbatim(Line):
    """A multi-line text field that keeps leading and trailing whitespace."""

    widget = forms.Textarea(attrs={"rows": 1})

    def to_python(self, value: Any) -> Any:
        return with_unix_newlines(value or "") or None


class Prompt(Verbatim):
    widget = forms.Textarea(attrs={"rows": 6, "class": "prompt"})


class Lines(Verbatim):
    """A list with one item per line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [
            line for line in with_unix_newlines(value or "").split("\n") if line.strip()
        ] or None


_MODEL_LIST_ATTRS = {
    "data-models": reverse_lazy("models"),
    "aria-autocomplete": "list",
    "autocapitalize": "off",
    "spellcheck": "false",
}


class ModelName(Line):
    widget = forms.TextInput(
        attrs=_MODEL_LIST_ATTRS | {"role": "combobox", "aria-expanded": "false"}
    )


class ModelNames(Lines):
    widget = forms.Textarea(attrs=_MODEL_LIST_ATTRS | {"rows": 1})


class Json(Verbatim):
    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict) else value


def _quote_if_needed(text: str) -> str:
    is_plain = text.isprintable() and text == text.strip() and not text.startswith('"')
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _unquote(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text
    return text


class QuotedLines(Lines):
    """A list with one item per line. An item that needs escaping is written as a JSON string."""

    def prepare_value(self, value: Any) -> Any:
        items = [value] if isinstance(value, str) else value or []
        return "\n".join(_quote_if_needed(str(item)) for item in items)

    def to_python(self, value: Any) -> Any:
        return [_unquote(line.strip()) for line in super().to_python(value) or []] or None


class Pairs(Verbatim):
    """A map with one “name: value” per line. Text that needs escaping is a JSON string."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(
            f"{_quote_if_needed(name)}: {_quote_if_needed(str(text))}"
            for name, text in value.items()
        )

    def to_python(self, value: Any) -> Any:
        typed = super().to_python(value) or ""
        parts = [
            re.split(r":(?: |$)", line, maxsplit=1) for line in typed.split("\n") if line.strip()
        ]
        pairs = {_unquote(p[0].strip()): _unquote(p[1].strip()) for p in parts if len(p) == 2}
        # Incomplete input is kept as text, so that the validator can report it.
        return (pairs if len(pairs) == len(parts) else typed) or None


class Choice(Line):
    def __init__(self, label: str, choices: dict[str, str], help_text: str = "") -> None:
        self.widget = forms.Select(choices=list(choices.items()))
        super().__init__(label, help_text=help_text)


def name_choice(
    label: str, names: Iterable[str], chosen: str, first: Mapping[str, str] | None = None
) -> Choice:
    """Return a select field for `names`. If `chosen` is not among them, it is shown as missing.

    `first` are labelled choices to list before the names.
    """
    known = {**(first or {}), **{name: name for name in sorted(names)}}
    missing = {} if chosen in known else {chosen: f"{chosen} (missing)" if chosen else "Choose…"}
    return Choice(label, missing | known)


class Flag(forms.BooleanField):
    def __init__(self, label: str) -> None:
        super().__init__(label=label, required=False)


class OptionalBoolean(Choice):
    """A choice of yes, no or unset. Unset leaves the key out of the document."""

    def __init__(self, label: str, unset_label: str) -> None:
        super().__init__(label, {"": unset_label, "True": "Yes", "False": "No"})

    def to_python(self, value: Any) -> Any:
        return {"True": True, "False": False}.get(value)
