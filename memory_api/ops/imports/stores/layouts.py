"""Find the text and the fields of a record as LangChain, LlamaIndex or mem0 has stored it."""

from typing import Any

from memory_api.ops.imports import fields
from memory_api.ops.imports.items import BrokenRecord
from memory_api.ops.imports.stores.rows import Row

# LangChain's in Qdrant, the usual ones, mem0's, and those in Qdrant's and Pinecone's own examples.
_TEXT_FIELDS = ("page_content", *fields.ALIASES["content"][:3], "data", "document", "chunk_text")
_TEXT_FIELDS += fields.ALIASES["content"][3:]
_MEM0_OWN = ("hash", "text_lemmatized", "updated_at")
_LLAMA_INDEX_OWN = ("_node_content", "_node_type", "doc_id", "document_id")


def text_and_fields(row: Row, text_field: str | None) -> tuple[str, dict[str, Any]]:
    record = {name: value for name, value in row.fields.items() if not _is_vector(name, value)}
    text: Any = row.text
    if "_node_content" in record:
        node = fields.as_object(record["_node_content"], "_node_content")
        resource = node.get("text_resource")
        text = text or node.get("text") or (isinstance(resource, dict) and resource.get("text"))
        record = {
            name: value
            for name, value in record.items()
            if name not in _LLAMA_INDEX_OWN and value != "None"
        }
    elif record.keys() >= {"data", "hash"}:
        text = text or record["data"]
        record = {name: value for name, value in record.items() if name not in _MEM0_OWN}
    if text_field and not (row.text and text_field in ("document", "documents")):
        text = fields.look_up(record, text_field)
    elif not text:
        spellings = {fields.field_name(name): value for name, value in record.items()}
        text = next((t for n in _TEXT_FIELDS if isinstance(t := spellings.get(n), str | bytes)), "")
    if not (written := fields.as_content(text or "")).strip():
        raise BrokenRecord(fields.no_text(text_field))
    return written, _flat(fields.without(record, text))


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    inner = record.get("metadata")
    if isinstance(inner, str) and inner.startswith("{"):
        inner = fields.as_object(inner, "metadata")
    if isinstance(inner, dict):
        record = fields.merged({n: v for n, v in record.items() if n != "metadata"}, inner)
    return {name: value for name, value in record.items() if not isinstance(value, bytes)}


def _is_vector(name: str, value: Any) -> bool:
    is_list = isinstance(value, list) or (isinstance(value, str) and value.startswith("["))
    return is_list and fields.field_name(name) in ("embedding", "embeddings", "vector")
