"""Choose the text to promote, and work out who really wrote it. The caller has no say in that."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memory_api.core.chat_messages import (
    Message,
    Source,
    name_of,
    origin_of,
    parts_of,
    role_of,
    user_text,
)
from memory_api.core.credentials import mask_text
from memory_api.core.errors import Conflict, Invalid
from memory_api.core.json_patch import comparable, look_up
from memory_api.core.json_text import to_json
from memory_api.memory.schemas import MemoryView
from memory_api.ml.embedding.reuse import Vectors
from memory_api.ml.llm import Fact, LanguageModel, Line
from memory_api.runs import masking
from memory_api.runs.picking import Said, pick
from memory_api.runs.promotion import exposure
from memory_api.runs.promotion.asking import Asking, allowed
from memory_api.runs.promotion.exposure import Exposure
from memory_api.runs.promotion.schemas import Candidate
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.promotion_origin import MessageOrigin, Origin, StateOrigin
from memory_api.store.queries.run_log import LoggedMessage
from memory_api.store.services import Services
from memory_api.store.tables.memories import Kind
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from policies import slots
from policies.fence import without_recalled
from policies.statements import Statement, plain_words
from policies.whole_sentences import is_whole_sentences
from retention.quotes import MARKER
from retention.sentences import says_something


class RunRedacted(Conflict):
    """Something was erased from the run while it was being read. Nothing was written. Retry."""

    code = "run_redacted"


@dataclass(frozen=True)
class Material:
    """What a promotion draws on from a run: read in one transaction, and checked in the next."""

    space: Space
    run: Run
    messages: dict[int, LoggedMessage]
    state: Any
    exposure: Exposure


@dataclass(frozen=True)
class CitedText:
    """The text that a promotion would write, and who really wrote it."""

    text: str
    source: Source
    rewords_user: bool = False


@dataclass(frozen=True)
class Excerpt:
    origin: Origin
    text: str
    source: Source
    observed_at: datetime
    is_erased: bool
    named_origin: str | None = None  # Stands for `origin` in the memory's provenance.
    speaker: str | None = None
    rewords_user: bool = False
    kind: Kind = "fact"
    key: str | None = None
    path: str = ""  # Comes before a field's name in an error.
    is_asked_for: bool = False  # A candidate.
    is_whole_message: bool = False
    is_reply: bool = False  # An assistant's message, kept as an episode.
    is_rewording: bool = False  # The language model's.
    replaces: tuple[MemoryView | str, ...] = ()  # As `Asking.replaced` has them.

    @property
    def is_statement(self) -> bool:
        return not self.is_asked_for and self.kind != "episode"

    @property
    def message(self) -> int | None:
        return self.origin.number if isinstance(self.origin, MessageOrigin) else None


def cited_by(tx: Transaction, space: Space, run: Run, candidates: list[Candidate]) -> Material:
    numbers = {candidate.message for candidate in candidates if candidate.message}
    messages = {n: logged for n in numbers if (logged := queries.run_log.message_at(tx, run, n))}
    needs_state = any(candidate.pointer is not None for candidate in candidates)
    state = _state(tx, run) if needs_state else None
    return Material(space, run, messages, state, exposure.load(tx, run.ref))


def _state(tx: Transaction, run: Run) -> Any:
    """As the caller is shown it, since the reply has what a pointer leads to."""
    return masking.for_caller(tx, run).state(queries.run_log.state_now(tx, run))


def numbered(tx: Transaction, space: Space, run: Run, numbers: set[int]) -> Material:
    found = queries.run_log.messages_between(tx, run, min(numbers), max(numbers)) if numbers else []
    messages = {logged.number: logged for logged in found if logged.number in numbers}
    return Material(space, run, messages, None, exposure.load(tx, run.ref))


def require_unredacted(tx: Transaction, material: Material, places: set[int | str]) -> None:
    """Raise if the cited text has changed. Only a redaction rewrites the append-only log."""
    run = material.run
    numbers = [place for place in places if isinstance(place, int)]
    if any(
        queries.run_log.message_at(tx, run, number) != material.messages[number]
        for number in numbers
    ):
        raise RunRedacted
    cites_state = len(numbers) < len(places)
    if cites_state and comparable(_state(tx, run)) != comparable(material.state):
        raise RunRedacted


def of_candidates(material: Material, candidates: list[Candidate]) -> list[Excerpt]:
    excerpts = []
    for position, candidate in enumerate(candidates):
        path = f"candidates[{position}]."
        if candidate.pointer is not None:
            excerpt = _of_state(material, candidate.pointer, candidate.content, path)
        elif logged := material.messages.get(candidate.message or 0):
            excerpt = _of_message(material, logged, candidate.content)
        else:
            raise Invalid.field(f"{path}message", "the run has no message with this number")
        if candidate.content is None and not excerpt.text.strip():
            cited = "message" if candidate.message else "pointer"
            raise Invalid.field(path + cited, "what is cited holds no text")
        asked = replace(excerpt, kind=candidate.kind, key=candidate.key, is_asked_for=True)
        excerpts.append(replace(asked, path=path))
    return excerpts


def picked(services: Services, material: Material, done: set[int]) -> tuple[list[Excerpt], Vectors]:
    """The user's lasting statements, word for word. One made again outside `done` counts anew."""
    said = [
        Said(number, text, name_of(logged.message))
        for number, logged in sorted(material.messages.items())
        if not logged.by_token and (text := user_text(logged.message))
    ]
    superseded = material.exposure.superseded_in(material.space.id)
    found = pick(services, said, material.exposure.texts, superseded=superseded)
    chosen = [_chosen(material, each) for each in found.statements]
    return list(_each_once(chosen, done)), found.vectors


def _each_once(excerpts: Iterable[Excerpt], done: Collection[int] = ()) -> Iterator[Excerpt]:
    """But one that is said again after its slot was filled otherwise must be heard again."""
    seen: set[tuple[bool, str]] = set()
    in_slot: dict[str, tuple[bool, str]] = {}
    for excerpt in excerpts:
        key = (excerpt.message in done, plain_words(excerpt.text))
        filled = dict.fromkeys(slots.read(excerpt.text).slots, key)
        if key not in seen or not filled.items() <= in_slot.items():
            seen.add(key)
            in_slot |= filled
            yield excerpt


def extracted(
    services: Services, caller: Caller, material: Material, model: LanguageModel
) -> list[Excerpt]:
    """The sentences that the language model chooses, then its rewordings, each once."""
    owner = material.space.owner
    said, context, withheld = [], [], set()
    for number, logged in sorted(material.messages.items()):
        if role_of(logged.message) in ("system", "developer"):
            continue
        for source, text in _texts_by_source(logged.message).items():
            # Recalled memory is left out, or it would be extracted again in every run.
            shown = allowed(caller, owner, mask_text(without_recalled(text)), source)
            if source == "user":
                said.append(Said(number, shown or text, name_of(logged.message)))
                withheld |= {number} if shown is None else set()
            # A bare answer means something after its question.
            if shown and shown.strip() and not (source == "user" and says_something(shown)):
                context.append(Line(number, source, shown))
    asking = Asking(services, caller, model, owner, withheld=withheld, context=context)
    superseded = material.exposure.superseded_in(material.space.id)
    found = [
        replace(_chosen(material, each), replaces=asking.replaced.get(each, ()))
        for each in pick(services, said, material.exposure.texts, asking, superseded).statements
    ]
    return list(_each_once((*found, *reworded(material, asking.rewordings))))


def reworded(material: Material, facts: Iterable[Fact]) -> Iterator[Excerpt]:
    """A model's own wordings, less those that only echo a recalled memory."""
    known = set(map(plain_words, material.exposure.texts))
    for fact in facts:
        excerpt = _of_message(material, material.messages[fact.message], fact.content)
        if not excerpt.is_erased and plain_words(fact.content) not in known:
            # Words that it could not choose by number may be ones that the user only quoted.
            source: Source = "tool" if excerpt.source == "tool" else "model"
            yield replace(excerpt, source=source, kind=fact.kind, is_rewording=True)


def _chosen(material: Material, statement: Statement) -> Excerpt:
    logged = material.messages[statement.message]
    excerpt = _of_message(material, logged, statement.text, is_picked=True)
    return replace(excerpt, kind=statement.kind)


def whole(material: Material, logged: LoggedMessage, text: str, *, is_reply: bool) -> Excerpt:
    """An episode. `text` is all that the message's speaker said, and may have been redacted."""
    excerpt = _of_message(material, logged, text, is_picked=True)
    if is_reply:
        excerpt = replace(excerpt, source="model", rewords_user=False, is_reply=True)
    path = f"messages.{logged.number}."
    return replace(excerpt, kind="episode", is_erased=False, is_whole_message=True, path=path)


def _of_message(
    material: Material, logged: LoggedMessage, content: str | None, *, is_picked: bool = False
) -> Excerpt:
    """The picker, unlike a caller or a model, takes only clauses that are true by themselves."""
    message = logged.message
    cited = CitedText(content, "user") if content and is_picked else cite(message, content)
    if logged.by_token:
        cited = CitedText(cited.text, "model")
    elif (own := without_recalled(said := user_text(message))) != said and not (
        cited.source == "tool" or is_verbatim_part(cited.text, own)
    ):
        # A context that was pasted into a user's message is not the user's words.
        cited = CitedText(cited.text, "model")
    return Excerpt(
        origin=MessageOrigin(material.run.ref, logged.number),
        text=cited.text,
        source=cited.source,
        observed_at=logged.logged_at,
        is_erased=_rests_on_erased(cited.text, cite(message).text),
        named_origin=origin_of(message),
        speaker=name_of(message) or ("tool" if cited.source == "tool" else role_of(message)),
        rewords_user=cited.rewords_user or cited.source == "user",
    )


def _of_state(material: Material, pointer: str, content: str | None, path: str) -> Excerpt:
    run = material.run
    value = look_up(material.state, pointer, f"{path}pointer")
    whole = value if isinstance(value, str) else to_json(value)
    text = whole if content is None else content
    return Excerpt(
        origin=StateOrigin(run.ref, run.revision, pointer),
        text=text,
        source="model",
        observed_at=run.updated_at,
        is_erased=_rests_on_erased(text, whole),
    )


def _rests_on_erased(text: str, cited: str) -> bool:
    """A rewording of redacted text could be a rewording of what was redacted."""
    return MARKER in text or (MARKER in cited and not is_verbatim_part(text, cited))


def cite(message: Message, content: str | None = None) -> CitedText:
    """The text and source of a promotion that cites `message`. The text may be empty.

    Without `content`, a message that mixes a user's words with tool results gives only the
    user's. `rewords_user` is never set for such a mix: the rewording could be of either.
    """
    joined = _texts_by_source(message)
    for source, text in joined.items():
        if content is None and text.strip():
            return CitedText(text, source)
        holds = is_whole_sentences if source == "user" else is_verbatim_part
        if content is not None and holds(content, text):
            return CitedText(content, source)
    if content is None:
        return CitedText("", "model")
    return CitedText(content, "model", rewords_user=list(joined) == ["user"])


def _texts_by_source(message: Message) -> dict[Source, str]:
    texts: dict[Source, list[str]] = {"user": [], "model": [], "tool": []}
    for part in parts_of(message):
        texts[part.source].append(part.text)
    return {source: "\n".join(found) for source, found in texts.items() if found}


def is_verbatim_part(part: str, whole: str) -> bool:
    """Whether `part` occurs in `whole` with no word cut: "I can" is not in "I can't"."""
    part = part.strip()
    start = whole.find(part) if part else -1
    # The search is bounded, since repetitive text can match at every position.
    for _ in range(1000):
        if start < 0:
            break
        if not _splits_word(whole, start) and not _splits_word(whole, start + len(part)):
            return True
        start = whole.find(part, start + 1)
    return False


def _splits_word(text: str, position: int) -> bool:
    return position > 0 and _in_word(text, position - 1) and _in_word(text, position)


def _in_word(text: str, position: int) -> bool:
    character = text[position : position + 1]
    if not character:
        return False
    before, after = text[position - 1 : position], text[position + 1 : position + 2]
    if character in "'’-_@":
        return before.isalnum() and after.isalnum()
    if character in ".,":
        return before.isdigit() and after.isdigit()
    # Scripts written without spaces have a possible boundary after every character.
    unspaced = unicodedata.name(character, "").startswith(
        ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
    )
    return unicodedata.category(character)[0] in "LMN" and not unspaced
