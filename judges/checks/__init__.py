"""Criteria that code decides. A check is one class, and its fields are its options."""

from judges.checks.base import Check, CheckError, Finding, Uninstalled
from judges.checks.registry import catalogue, find_check, why_not_loaded

__all__ = [
    "Check",
    "CheckError",
    "Finding",
    "Uninstalled",
    "catalogue",
    "find_check",
    "why_not_loaded",
]
