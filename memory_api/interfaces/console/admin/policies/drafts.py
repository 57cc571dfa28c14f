"""The policy that a form proposes.

A form holds only its change, which is applied to the policy in force. So it fits in an address,
and undoes nothing that another admin saved meanwhile. Only the YAML editor holds a whole policy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

from memory_api.core.errors import Invalid, TooLarge
from memory_api.governance.policies import documents
from memory_api.governance.policies import service as policies
from memory_api.governance.policies.schemas import PolicyKind, PolicyStamp, PolicyView
from memory_api.interfaces.console.admin.policies import (
    retention_form,
    retention_words,
    text,
    wording,
    write_form,
    write_words,
)
from memory_api.interfaces.console.forms import Fields
from memory_api.interfaces.console.mistakes import WHOLE_FORM, Mistake
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from policies.rules import FALLBACK_RULE

Document = dict[str, Any]


class RuleForm(Protocol):
    @property
    def OPTIONS(self) -> Mapping[str, list[tuple[str, str]]]: ...
    @property
    def STARTERS(self) -> Mapping[str, tuple[str, dict[str, str]]]: ...
    def rule_from(self, form: Fields) -> Document: ...
    def check_name(self, name: str) -> None: ...
    def suggested_name(self, form: Fields) -> str: ...
    def fields_of(self, rule: Document) -> Fields | None: ...


RULE_FORMS: dict[PolicyKind, RuleForm] = {"write": write_form, "retention": retention_form}
SENTENCES: dict[PolicyKind, Callable[[Document], str]] = {
    "write": write_words.sentence,
    "retention": retention_words.sentence,
}


def document_of(policy: PolicyView) -> Document:
    return policy.model_dump(exclude=set(PolicyStamp.model_fields))


@dataclass(frozen=True)
class Draft:
    services: Services
    caller: Caller
    kind: PolicyKind
    current: PolicyView
    form: Fields

    @property
    def change(self) -> str:
        return self.form.get("change", "text")

    def proposed(self) -> Document:
        """Checked. Raises a `Mistake` that names the field to mend."""
        try:
            return self.checked()
        except Mistake:
            raise
        except (Invalid, TooLarge) as refusal:
            if self.change == "text":
                raise Mistake("document", text.message_of(refusal)) from None
            raise Mistake(WHOLE_FORM, wording.plainer(refusal.detail)) from None

    def checked(self) -> Document:
        policy = documents.checked(self.kind, self._document())
        documents.warnings(policy)  # Refuses a rule that can never match.
        return policy.document

    def rule_named(self, name: str) -> Document:
        for rule in self.current.rules:
            if rule["name"] == name:
                return rule
        raise Mistake(WHOLE_FORM, "That rule is no longer in the policy. Add it again, if needed.")

    def _document(self) -> Any:
        form, in_force = self.form, document_of(self.current)
        match self.change:
            case "rule":
                return in_force | {"rules": self._with_rule()}
            case "remove":
                gone = self.rule_named(form.get("rule", ""))
                return in_force | {"rules": [r for r in self.current.rules if r is not gone]}
            case "shipped":
                return {"shipped": form.get("shipped", "")}
            case "runs":
                return in_force | {"runs_that_read_erased": form.get("runs", "")}
            case "version":
                number = version_in(form, "earlier")
                return document_of(policies.get(self.services, self.caller, self.kind, number))
        return documents.parse_document(form.get("document", "").encode())

    def _with_rule(self) -> list[Document]:
        rules, replaced = self.current.rules, self.form.get("replaces")
        old = self.rule_named(replaced) if replaced else None
        made = RULE_FORMS[self.kind].rule_from(self.form)
        taken = {rule["name"] for rule in rules if rule is not old} | {FALLBACK_RULE}
        new = {"name": self._name(taken), **made}
        return [new if rule is old else rule for rule in rules] if old else [*rules, new]

    def _name(self, taken: set[str]) -> str:
        if name := self.form.get("name", "").strip():
            RULE_FORMS[self.kind].check_name(name)
            if name in taken:
                raise Mistake("name", "Another rule has this name. Change it, or leave it empty.")
            return name
        stem = RULE_FORMS[self.kind].suggested_name(self.form)
        numbered = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        return next(name for name in numbered if name not in taken)


def version_in(form: Fields, field: str) -> int:
    number = form.get(field, "")
    if not (number.isascii() and number.isdecimal() and len(number) <= 18):
        raise Mistake(WHOLE_FORM, "Preview the change, and save it from there.")
    return int(number)
