"""Checks for what must not be published. A reason gives the kind and the line, never the value."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

import regex
from pydantic import Field

from judges.checks.base import Check, Finding, Inputs, Phrases

_EMAIL = regex.compile(r"(?<![\w.+%-])(?!git@)[\w.+%-]++@(?!\dx\.)[\w-]++(?:\.[\w-]++)*\.\p{L}{2,}")
_CARD = regex.compile(r"(?<![\d.])[2-6]\d{3}(?:\d{9,15}|[ -]\d{4,6}(?:[ -]\d{4,5}){1,2})(?!\d)")
_IBAN = regex.compile(r"\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b")
_SSN = regex.compile(r"(?<![\d-])\d{3}-\d{2}-\d{4}(?![\d-])")
# Without a country code a number means nothing to the library, so these go by their shape.
_LOCAL_PHONE = regex.compile(
    r"""(?<![\w.+-])
    (?: (?:1[ .-])? (?: (?: \(\d{3}\)[ ]? | \d{3}[.-] ) \d{3} [ .-] | \d{3}[ ]\d{3}[ ] ) \d{4}
      | \(? 0[1-9]\d{0,3} \)? (?=(?:[ /-]?\d){6}) (?: [ /-] \d{3,8} ){1,2}
      | 0[1-9] (?: [ .]\d\d ){4}
      | (?<= \b(?i:call|ring|phone|tel|mobile|cell) [^\d\n]{1,12} ) \d{9,12}
    ) (?! [\w-] | \.\d )""",
    regex.VERBOSE,
)

_API_KEY = regex.compile(
    r"\b(?:sk-(?=[\w-]*\d)[\w-]{20,}|AIza[\w-]{35}|hf_[A-Za-z\d]{30,}|github_pat_\w{30,}"
    r"|Bearer (?=[\w.~+/-]*\d)[\w.~+/-]{20,})"
)
# “password: required” and “token = get_token()” are no secrets, and nor is a placeholder.
_ASSIGNED = regex.compile(
    r"""(?: (?:password|passwd|pwd) ["'*]*+ [ ]?[:=] [ "'`*]*+ (?= \S*\d | \w{16} )
          | (?:secret|(?:api|access|secret)[ _-]?key|token) ["'*]*+ [ ]?[:=] [ "'`*]*+
            (?= \S*\d ) (?= \S*\p{L} )
          | password [ ]is:? [ "'`*]++ (?= [^\s-]*\d [^\s-]*+ (?!\S) )
        ) (?![$<{\[]) [^\s"'`(\[]{6,}+ (?![(\[])""",
    regex.IGNORECASE | regex.VERBOSE,
)
# Named one by one: the library's own scan keeps global settings and may ask a provider.
_DETECTORS = (
    "aws.AWSKeyDetector",
    "azure_storage_key.AzureStorageKeyDetector",
    "basic_auth.BasicAuthDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "jwt.JwtTokenDetector",
    "npm.NpmDetector",
    "private_key.PrivateKeyDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "stripe.StripeDetector",
    "telegram_token.TelegramBotTokenDetector",
    "twilio.TwilioKeyDetector",
)
# Some of the library's patterns take quadratic time, so a long line is read in overlapping pieces.
_PIECE = 2000


class Sensitive(Check):
    things: ClassVar[str]

    allow: Phrases = Field((), title="Allowed")

    def kinds_in(self, line: str) -> Iterator[str]:
        raise NotImplementedError

    def describe(self) -> str:
        return f"Holds no {self.things}"

    def examine(self, draft: str, inputs: Inputs) -> Finding:
        for allowed in self.allow:
            # Whole, or allowing “help@shop.example” would hide “self.help@shop.example”.
            whole = rf"(?<![\w.+-]){regex.escape(allowed)}(?![\w-]|\.\w)"
            draft = regex.sub(whole, "…", draft, flags=regex.IGNORECASE)
        found = dict.fromkeys(
            f"{kind} on line {number}"
            for number, line in enumerate(draft.split("\n"), start=1)
            for start in range(0, len(line), _PIECE // 2)
            for kind in self.kinds_in(line[start : start + _PIECE])
        )
        if not found:
            return Finding(True, "None found")
        return Finding(False, f"{len(found)} to remove: {', '.join(list(found)[:10])}")


class NoPersonalData(Sensitive):
    """No email address, phone number, card number, IBAN or US Social Security number, but for
    those in `allow`. It cannot see names or street addresses: ask a question for those.
    """

    name, title = "no_personal_data", "No personal data"
    things = "email address, phone number, or card, bank or Social Security number"

    def kinds_in(self, line: str) -> Iterator[str]:
        from phonenumbers import Leniency, PhoneNumberMatcher
        from stdnum import iban, luhn
        from stdnum.us import ssn

        def holds(pattern: regex.Pattern[str], is_valid: Callable[[str], bool]) -> bool:
            return any(is_valid(regex.sub(r"[ -]", "", found)) for found in pattern.findall(line))

        if _EMAIL.search(line):
            yield "an email address"
        if _LOCAL_PHONE.search(line) or any(PhoneNumberMatcher(line, None, Leniency.POSSIBLE)):
            yield "a phone number"
        if holds(_CARD, luhn.is_valid):
            yield "a card number"
        if holds(_IBAN, iban.is_valid):
            yield "an IBAN"
        if holds(_SSN, ssn.is_valid):
            yield "a Social Security number"


class NoSecrets(Sensitive):
    """No private key, well-known kind of API key or token, or password given with its value, but
    for those in `allow`.
    """

    name, title = "no_secrets", "No secrets"
    things = "password, private key, API key or token"

    def kinds_in(self, line: str) -> Iterator[str]:
        known = [d.secret_type for d in _detectors() if any(d.analyze_string(line))]
        if known:
            yield from (f"a secret ({kind})" for kind in known)
        elif _API_KEY.search(line):
            yield "an API key"
        elif _ASSIGNED.search(line):
            yield "a password or key"


@cache
def _detectors() -> list[Any]:
    names = (name.split(".") for name in _DETECTORS)
    return [getattr(import_module(f"detect_secrets.plugins.{m}"), kind)() for m, kind in names]
