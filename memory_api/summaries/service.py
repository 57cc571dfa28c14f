"""Summarize memories into one that is derived from them, and so goes when any of them does."""

from dataclasses import replace

from pydantic import Field

from memory_api.errors import Invalid
from memory_api.identity.caller import Caller
from memory_api.memories import access, drafts, payload, writing
from memory_api.memories.drafts import Draft
from memory_api.memories.schemas import MemoryFields, ProvenanceIn, RecordIds, WriteResult
from memory_api.sealing.records import unseal_all
from memory_api.steward import Steward
from memory_api.summaries.extract import summarize
from memory_api.web.fields import Name, Strict


class SummaryRequest(Strict):
    owner: Name
    memory_ids: RecordIds = Field(min_length=1)
    max_tokens: int = Field(default=256, ge=1, le=32_000)


def write_summary(steward: Steward, caller: Caller, request: SummaryRequest) -> WriteResult:
    return writing.write(steward, caller, lambda: [_drafted(steward, caller, request)])[0]


def _drafted(steward: Steward, caller: Caller, request: SummaryRequest) -> Draft:
    space = caller.space_to_write(request.owner)
    refs = access.parse_ids(request.memory_ids, "memory_ids")
    with steward.transaction(caller) as tx:
        found = access.current_versions(tx, access.readable_memories(tx, refs))
        access.all_of({ref: version.memory for ref, version in found.items()}, refs, "memory_ids")
        payloads = unseal_all(tx, [found[ref].revision for ref in refs])
        tx.audit("memory.summarize", (ref.public("mem") for ref in refs))
    texts = ["\n".join(payload.words(opened["fields"])) for opened in payloads]
    if not any(text.strip() for text in texts):
        raise Invalid.field("memory_ids", "these memories hold no text to summarize")
    summary = MemoryFields(
        content=_summary(steward, texts, request.max_tokens),
        kind="summary",
        provenance=ProvenanceIn(source="model", derived_from=request.memory_ids),
    )
    return replace(
        drafts.from_fields(steward, caller, space, summary),
        read_revisions={ref: version.revision.number for ref, version in found.items()},
    )


def _summary(steward: Steward, texts: list[str], max_tokens: int) -> str:
    if model := steward.language_model:
        return model.summarize(texts, max_tokens)
    return summarize(texts, max_tokens, steward.embedder.embed_documents)
