"""Act on a user's "don't remember this" and "forget that", among the messages being stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from memory_api.core.chat_messages import Message, id_of, name_of, user_text
from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.memory import withdrawn
from memory_api.memory.schemas import WriteResult
from memory_api.memory.search import service as search
from memory_api.memory.search.schemas import SearchRequest
from memory_api.runs.promotion.excerpts import Material
from memory_api.runs.promotion.storing import Wanted
from memory_api.runs.promotion.subjects import Subject, Voice, named_among, sentences
from memory_api.store import payload, queries
from memory_api.store.caller import Caller
from memory_api.store.payload import Payload
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from policies.forgetting.requests import PLACEHOLDER, Heard, hear, kept, sentences_of
from policies.own_words import amends

MOST_REQUESTS = 50
_CLOSEST = 20  # Memories, and earlier messages, whose meaning is compared with a subject.
_MOST_COMPARED = 200  # Sentences.
_LOOKS_BACK = 200  # Messages, since an agent may call many tools between two of the user's.


@dataclass(frozen=True)
class _Request:
    heard: Heard
    subjects: list[Subject]
    speaker: str | None


class _Turn(NamedTuple):
    """A memory that came of a user's message."""

    chat: tuple[str, str]  # The run and the speaker.
    number: int
    text: str
    memory: Memory


class Hearing:
    """`material` has a placeholder for each request, and for all that is off the record."""

    def __init__(self, material: Material, *, is_live: bool = True) -> None:
        self._requests: dict[int, _Request] = {}
        self._replies: set[int] = set()
        self.withdrawn: list[str] = []
        messages, follows_request = dict(material.messages), False
        for number, logged in sorted(messages.items()) if is_live else ():
            if text := user_text(logged.message):
                heard = hear(text)
                follows_request = heard is not None
                if heard:
                    request = _Request(
                        heard, [*map(Subject, heard.topics)], name_of(logged.message)
                    )
                    messages[number] = logged._replace(
                        message=_placeholder(logged.message, request)
                    )
                    # What a token sends was written by a model, whatever its role says.
                    if heard.withdraws and not logged.by_token:
                        self._requests[number] = request
            elif follows_request:
                self._replies.add(number)
        self.material = replace(material, messages=messages)

    def prepare(self, services: Services, caller: Caller) -> None:
        """Find what each subject means. Runs the model, so call it with no transaction open."""
        if len(self._requests) > MOST_REQUESTS:
            raise Invalid.field("messages", f"at most {MOST_REQUESTS} new ones may ask to forget")
        messages, owners = self.material.messages, [self.material.space.owner]
        for number, request in self._requests.items():
            earlier = [user_text(messages[n].message) for n in sorted(messages) if n < number]
            for subject in request.subjects:
                asked = SearchRequest(query=subject.text, owners=owners, limit=_CLOSEST)
                texts = [hit.view.content for hit in search.search(services, caller, asked)]
                said = [
                    s for text in (*texts, *earlier[: -_CLOSEST - 1 : -1]) for s in sentences(text)
                ]
                subject.compare(services.embedder, list(dict.fromkeys(said))[:_MOST_COMPARED])

    def without_replies(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """An assistant's answer to such a message is likely to repeat it."""
        return [each for each in wanted if each.excerpt.message not in self._replies]

    def store(
        self,
        tx: Transaction,
        run: Run,
        wanted: Sequence[Wanted],
        numbers: Mapping[int, int],
        store: Callable[[Sequence[Wanted]], list[WriteResult]],
    ) -> list[WriteResult]:
        """Store in the order said, so that a request reaches only what came before it.

        `numbers` has the place in the run of each message of `material` that is to have effect.
        """
        results: list[WriteResult] = []
        self.withdrawn, start = [], 0
        for number, request in ((numbers[n], r) for n, r in self._requests.items() if n in numbers):
            end = sum((each.excerpt.message or 0) < number for each in wanted)
            results += store(wanted[start:end])
            start = end
            if named := list(_named(tx, run, number, request)):
                self.withdrawn += withdrawn.for_user(tx, named)
        self.withdrawn = list(dict.fromkeys(self.withdrawn))
        return results + store(wanted[start:])

    def shown(self, results: list[WriteResult]) -> list[WriteResult]:
        """Without the memories that a later message has withdrawn."""
        gone = set(self.withdrawn)
        return [
            each.model_copy(update={"memory": None})
            if each.memory and each.memory.id in gone
            else each
            for each in results
        ]


def _placeholder(message: Message, request: _Request) -> Message:
    text, heard = user_text(message), request.heard
    before = {s[0]: s.span() for s in sentences_of(text) if s.end() <= heard.hidden[-1][0]}
    hidden = [*heard.hidden, *map(before.__getitem__, named_among([*before], request.subjects))]
    own = {"id": id_of(message), "name": request.speaker, "memsteward": _origin_only(message)}
    said = {"role": "user", "content": kept(text, hidden, PLACEHOLDER)}
    return said | {name: value for name, value in own.items() if value}


def _origin_only(message: Message) -> dict[str, str]:
    return {
        name: value for name, value in message.get("memsteward", {}).items() if name == "origin"
    }


def _named(tx: Transaction, run: Run, number: int, request: _Request) -> Iterator[Memory]:
    """What a request withdraws in its own right. An episode goes along with its statement."""
    heard = request.heard
    previous = heard.previous and (run.public_id, _previous(tx, run, number, request.speaker))
    statements: list[str] = []
    episodes: list[tuple[Memory, list[str]]] = []
    turns: list[_Turn] = []
    named_ids: set[int] = set()
    for memory, sealed in _readable(tx, run):
        fields = sealed["fields"]
        # In a chat between several people, each speaks only for their own words.
        if request.speaker and fields["speaker"] not in (
            request.speaker,
            None,
            "user",
            "assistant",
        ):
            continue
        if heard.everything or (sealed["run_id"], sealed["message"]) == previous:
            yield memory
        elif memory.source in ("user", "model") and memory.kind in (
            "fact",
            "preference",
            "episode",
        ):
            said = [sentence for text in payload.words(fields) for sentence in sentences(text)]
            said += [f"{fields['key']}: {said[0]}"] if fields["key"] and said else []
            if sealed["message"] and _voice(memory, sealed) == "user":
                chat = sealed["run_id"] or "", fields["speaker"] or ""
                turns.append(_Turn(chat, sealed["message"], fields["content"], memory))
            if not (named := named_among(said, request.subjects, _voice(memory, sealed))):
                continue
            named_ids.add(memory.id)
            if memory.kind == "episode":
                episodes.append((memory, named))
            else:
                statements.append(fields["content"].rstrip(".!"))
                yield memory
    for memory, named in episodes:
        if not all(sentence.rstrip(".!") in statements for sentence in named):
            yield memory
    yield from _corrections(turns, named_ids)


def _corrections(turns: list[_Turn], named: set[int]) -> Iterator[Memory]:
    """The reply "Sorry, 41 Pine Street" names no subject, but it is the address that counts."""
    in_order = sorted(turns, key=lambda turn: (turn.chat, turn.number))
    before: list[_Turn] = []
    for (chat, _), group in groupby(in_order, key=lambda turn: (turn.chat, turn.number)):
        # The longest is the whole message, and any other is a statement of it.
        whole, *parts = sorted(group, key=lambda turn: -len(turn.text))
        if any(turn.chat == chat and amends(whole.text, turn.text) for turn in before):
            if whole.memory.id not in named:
                yield whole.memory
            before = [whole]
        else:
            before = [turn for turn in (whole, *parts) if turn.memory.id in named]


def _voice(memory: Memory, sealed: Payload) -> Voice:
    if sealed["fields"]["speaker"] == "assistant":
        return "assistant"
    return "note" if memory.kind != "episode" and sealed["message"] is None else "user"


def _readable(tx: Transaction, run: Run) -> Iterator[tuple[Memory, Payload]]:
    for batch in queries.withdrawals.within_labels(tx, run.space):
        versions = queries.memories.current_versions(tx, batch)
        standing: dict[Ref, Memory] = {
            ref: memory for ref, (memory, _) in versions.items() if not memory.withdrawn_at
        }
        for row, sealed in unseal_intact(tx, [versions[ref].revision for ref in standing]):
            yield standing[row.ref], sealed


def _previous(tx: Transaction, run: Run, number: int, speaker: str | None) -> int:
    """The number of the same user's message before this one, or 0."""
    earlier = queries.run_log.messages_between(tx, run, number - _LOOKS_BACK, number - 1)
    own = (each for each in earlier if user_text(each.message) and name_of(each.message) == speaker)
    return max((each.number for each in own), default=0)
