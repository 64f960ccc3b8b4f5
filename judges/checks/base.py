from typing import ClassVar, NamedTuple

from pydantic.fields import FieldInfo

from judges.criteria import Criterion


class CheckError(Exception):
    """The check could not be carried out, which says nothing about the draft."""


class Finding(NamedTuple):
    passed: bool
    reason: str


class Check(Criterion):
    name: ClassVar[str]
    title: ClassVar[str]

    check: str

    def examine(self, draft: str) -> Finding:
        raise NotImplementedError

    @classmethod
    def options(cls) -> dict[str, FieldInfo]:
        """This check's own fields, by the names that a loop file gives them."""
        return {
            field.alias or name: field
            for name, field in cls.model_fields.items()
            if name not in Check.model_fields
        }
