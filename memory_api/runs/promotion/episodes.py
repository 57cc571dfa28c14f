"""Keep messages word for word as episodes, and their lasting sentences as statements."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from memory_api.core.chat_messages import Message, parts_of, role_of, user_text
from memory_api.core.ids import Ref
from memory_api.memory import screen, views
from memory_api.memory.schemas import WriteResult
from memory_api.ml.embedding.reuse import ReusingEmbedder
from memory_api.runs.picking import Said, pick
from memory_api.runs.promotion import excerpts, links, storing
from memory_api.runs.promotion.asking import Asking
from memory_api.runs.promotion.excerpts import Excerpt, Material
from memory_api.runs.promotion.storing import Settings, Wanted
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction
from policies.access import Labels
from policies.detectors import PLACEHOLDER, SECRETS, redact
from policies.fence import without_recalled
from policies.forgetting.requests import PLACEHOLDER as NOT_KEPT
from policies.statements import plain_words
from retention.quotes import MARKER, Quotes


def own_text(message: Message) -> str:
    """What a user or an assistant said, without any context that was pasted into the message."""
    if role_of(message) == "assistant":
        said = "\n".join(part.text for part in parts_of(message) if part.source == "model")
    else:
        said = user_text(message)
    own = without_recalled(said).replace(f"{NOT_KEPT} ", "").replace(NOT_KEPT, "")
    return said if own == said else own.strip()


class Choice:
    """The memories that some messages make, decided on by the write policy and embedded.

    Runs the model, so make it with no transaction open.
    """

    def __init__(
        self,
        services: Services,
        caller: Caller,
        material: Material,
        settings: Settings,
        *,
        assistant: bool = False,
        episodes: bool = True,
        statements: bool = True,
    ) -> None:
        self._services, self._caller = services, caller
        self._material, self._settings = material, settings
        # The whole message comes first, and then each statement that is only a part of it.
        self.by_message: dict[int, list[Wanted]] = {}
        for number, logged in sorted(material.messages.items()):
            is_reply = role_of(logged.message) == "assistant"
            text = own_text(logged.message) if assistant or not is_reply else ""
            if text.replace(MARKER, "").strip(" .\n" if MARKER in text else None):
                excerpt = excerpts.whole(material, logged, text, is_reply=is_reply)
                self.by_message[number] = [self._decided(excerpt)]
        with ReusingEmbedder(services.embedder) as embedder:
            # Whole messages are embedded on another core, while their sentences are judged.
            for (whole,) in self.by_message.values() if episodes else ():
                if whole.write.decision.verdict != "reject":
                    embedder.expect(embedder.split(_content(whole)))
            embedder.begin()
            if statements:
                self._add_statements(embedder)
            if assistant:
                self._trace_replies()
            wanted = [
                each
                for group in self.by_message.values()
                for each in group
                if episodes or each.excerpt.is_statement
            ]
            writes = screen.with_chunks(services, caller, (each.write for each in wanted), embedder)
        # In the order said.
        self.wanted = [replace(each, write=w) for each, w in zip(wanted, writes, strict=True)]

    def _decided(self, excerpt: Excerpt) -> Wanted:
        services, caller = self._services, self._caller
        draft = storing.draft_of(services, caller, self._material, excerpt, self._settings)
        return Wanted(excerpt, screen.decided(caller, draft))

    def _add_statements(self, embedder: ReusingEmbedder) -> None:
        """From the redacted text, since a secret may be known only by the sentence before it."""
        said = {
            number: Said(number, _without_secrets(whole), whole.excerpt.speaker)
            for number, (whole,) in self.by_message.items()
            if not whole.excerpt.is_reply
        }
        asking = self._asking()
        found = pick(self._services, said.values(), chooser=asking, embedder=embedder)
        for statement in found.statements:
            if MARKER in statement.text:
                continue
            group = self.by_message[statement.message]
            replaces = asking.replaced.get(statement, ()) if asking else ()
            excerpt = replace(group[0].excerpt, kind=statement.kind, replaces=replaces)
            if plain_words(statement.text) != plain_words(said[statement.message].text):
                part = replace(excerpt, text=statement.text, is_whole_message=False)
                group.append(self._decided(part))
            else:
                group[0] = self._decided(excerpt)
        for excerpt in excerpts.reworded(self._material, asking.rewordings if asking else ()):
            group = self.by_message[excerpt.message or 0]
            # Derived from its message, so that it goes when that is erased.
            group.append(replace(self._decided(excerpt), quoted=[_content(group[0])]))

    def _asking(self) -> Asking | None:
        if not (model := self._services.language_model):
            return None
        rejected = {
            number
            for number, (whole,) in self.by_message.items()
            if whole.write.decision.verdict == "reject"
        }
        owner = self._material.space.owner
        return Asking(self._services, self._caller, model, owner, withheld=rejected, goes_on=True)

    def _trace_replies(self) -> None:
        """An assistant has also read what the user said earlier in these messages."""
        everything = [each for group in self.by_message.values() for each in group]
        any_quote = Quotes(_content(each) for each in everything if not each.excerpt.is_reply)
        labels, earlier = Labels(), dict[str, Quotes]()
        for group in self.by_message.values():
            draft, text = group[0].write.draft, _content(group[0])
            if not group[0].excerpt.is_reply:
                labels = labels.within(each.labels for each in group)
                earlier |= {_content(each): Quotes([_content(each)]) for each in group}
            elif draft.citation:
                citation = replace(draft.citation, labels=labels.within([draft.citation.labels]))
                write = replace(group[0].write, draft=replace(draft, citation=citation))
                asked = earlier.items() if any_quote.find(text) else ()
                quoted = {source for source, quotes in asked if quotes.find(text)}
                group[0] = Wanted(group[0].excerpt, write, quoted)


def store(
    tx: Transaction,
    material: Material,
    wanted: Sequence[Wanted],
    is_done: Callable[[Excerpt], bool] = lambda _: False,
) -> list[WriteResult]:
    """Store them in the order said, and link each statement to its episode."""
    results: list[tuple[Wanted, WriteResult]] = []
    sources: dict[str, Ref] = {}
    episodes: dict[int | None, int] = {}
    parts: dict[int, int | None] = {}
    batches = list(_batches(wanted))
    for batch in batches:
        derived = [_derived(tx, each, sources) for each in batch]
        for each, result in storing.store(tx, material, derived, is_done):
            results.append((each, result))
            if not (memory := result.memory) or each.excerpt.is_rewording:
                continue
            ref, number = Ref.parse(memory.id, "mem"), each.excerpt.message
            sources[_content(each)] = ref
            cited = (memory.provenance.run_id, memory.provenance.message, memory.content)
            if cited != (material.run.public_id, number, _content(each)):
                continue  # It was first said elsewhere, or has been corrected.
            if not each.excerpt.is_statement:
                episodes[number] = ref.id
            elif number in episodes:
                parts[ref.id] = episodes[number]
    queries.conversations.set_part_of(tx, material.space.id, parts)
    links.link(tx, results)
    shown = [result for _, result in results]
    if len(batches) > 1:
        views.show_links(tx, material.space.id, shown)
    return shown


def _batches(wanted: Sequence[Wanted]) -> Iterator[list[Wanted]]:
    """A batch ends before what repeats or quotes one of its own, which must be stored by then."""
    batch: list[Wanted] = []
    held: set[str] = set()
    for each in wanted:
        words = plain_words(_content(each))
        repeats = each.excerpt.is_statement and words in held
        if repeats or any(plain_words(text) in held for text in each.quoted):
            yield batch
            batch, held = [], set()
        batch.append(each)
        held.add(words)
    yield batch


def _derived(tx: Transaction, wanted: Wanted, stored: dict[str, Ref]) -> Wanted:
    quoted = {stored[text] for text in wanted.quoted if text in stored}
    if not quoted:
        return wanted
    draft = wanted.write.draft
    sources = sorted({*draft.sources, *queries.memories.usable_memories(tx, quoted)})
    return replace(wanted, write=replace(wanted.write, draft=replace(draft, sources=sources)))


def _content(wanted: Wanted) -> str:
    return wanted.write.draft.fields["content"]


def _without_secrets(whole: Wanted) -> str:
    """A policy that rejects a message for a secret has redacted nothing, so its sentence goes."""
    if whole.write.decision.verdict != "reject":
        return _content(whole)
    return redact(_content(whole), SECRETS).replace(PLACEHOLDER, MARKER)
