"""Ask the language model which of the users' sentences last, and which earlier ones they replace.

It is sent nothing that the write policy redacts or rejects, and no memory that has a label.
"""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from memory_api.core.errors import Forbidden, NotFound
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search import service as search
from memory_api.memory.search.schemas import SearchFilter, SearchRequest
from memory_api.ml.llm import Fact, LanguageModel, Line, ModelFailed, ModelUnavailable
from memory_api.ml.statements.sentences import Sentence
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from policies.statement_shapes import ASKS
from policies.statements import Kind, Statement, plain_words, readings
from policies.write import Proposal, decide

log = logging.getLogger(__name__)

_MOST_KNOWN = 20
_QUERY_CHARACTERS = 1000


class Asking:
    """A `picking.Chooser`, which also keeps what else the model said.

    `withheld` messages are not sent. `context` is sent, but cannot be chosen. If the model fails,
    a call that `goes_on` leaves the rest to the classifier, as it does once the timeout has passed.
    """

    def __init__(
        self,
        services: Services,
        caller: Caller,
        model: LanguageModel,
        owner: str,
        *,
        withheld: Collection[int],
        context: Sequence[Line] = (),
        goes_on: bool = False,
    ) -> None:
        self._services, self._caller, self._model, self._owner = services, caller, model, owner
        self._withheld, self._context, self._goes_on = withheld, context, goes_on
        self.rewordings: list[Fact] = []
        # A memory, or the text of a sentence that is stored along with it.
        self.replaced: dict[Statement, tuple[MemoryView | str, ...]] = {}

    def __call__(self, sentences: Sequence[Sentence]) -> tuple[list[Statement], list[Sentence]]:
        own = [line for s in sentences if s.message not in self._withheld for line in _lines(s)]
        lines = sorted([*own, *self._context], key=lambda line: line.message or 0)
        known = self._known(own)
        requests = list(self._model.requests_for(lines, known))
        facts = self._answers(requests)
        unread = {*self._withheld, *(line.message for unsent in requests for line in unsent)}
        echoes = {plain_words(line.text) for line in known}
        statements = []
        for fact in (fact for fact in facts if fact.message not in unread):
            if fact.is_chosen:
                kind: Kind = "preference" if fact.kind in ("preference", "procedure") else "fact"
                statements.append(statement := Statement(fact.message, fact.content, kind))
                self.replaced[statement] = tuple(known.get(old, old.text) for old in fact.replaces)
            elif plain_words(fact.content) not in echoes:
                self.rewordings.append(fact)
        return statements, [sentence for sentence in sentences if sentence.message in unread]

    def _answers(self, requests: list[list[Line]]) -> list[Fact]:
        """Takes each request that is answered off the list."""
        facts: list[Fact] = []
        deadline = time.monotonic() + self._services.settings.llm_timeout_seconds
        try:
            while requests and not (self._goes_on and time.monotonic() > deadline):
                facts += self._model.extract_facts(requests[0])
                del requests[0]
        except (ModelFailed, ModelUnavailable) as error:
            if not self._goes_on:
                raise
            log.warning("The classifier stood in for the language model. %s", error.detail)
        return facts

    def _known(self, own: Sequence[Line]) -> dict[Line, MemoryView]:
        """The current statements that are most like these, for the model to say which they end."""
        settings, found = self._services.settings, list[MemoryView]()
        query = " ".join(line.text for line in own if line.is_choosable)
        if query := query[-min(_QUERY_CHARACTERS, settings.max_query_bytes // 4) :].strip():
            request = SearchRequest(
                query=query,
                owners=[self._owner],
                limit=min(_MOST_KNOWN, settings.max_search_results),
                filter=SearchFilter(kinds=["fact", "preference"]),
            )
            with suppress(Forbidden, NotFound):  # A key may write what it cannot read.
                found = search.inspect(self._services, self._caller, request)
        return {
            Line(None, "memory", memory.content): memory
            for memory in found
            if not (memory.superseded_by or memory.readers or memory.purposes)
            and memory.sensitivity == "normal"
            and (allowed(self._caller, self._owner, memory.content) == memory.content)
        }


def allowed(caller: Caller, owner: str, text: str, source: str = "user") -> str | None:
    """The text as the write policy would redact it, or None if it would reject it."""
    proposal = Proposal(
        owner, caller.grant.role, "fact", source, "normal", {"content": text}, promoted=True
    )
    decision = decide(caller.tenant.write_policy, proposal)
    return None if decision.verdict == "reject" else str(decision.fields["content"])


def _lines(sentence: Sentence) -> Iterator[Line]:
    """A question cannot be chosen, but a clause before it can."""
    line = Line(sentence.message, "user", sentence.text)
    if ASKS.search(sentence.text):
        yield from (replace(line, text=r.text, is_choosable=True) for r in readings(sentence.text))
        yield line
    else:
        yield replace(line, is_choosable=True)
