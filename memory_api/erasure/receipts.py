"""Sign the receipt of a completed erasure, and check one with only the public key."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from memory_api.core.crypto.primitives import BadSignature, PublicKey, Signer
from memory_api.core.errors import Invalid
from memory_api.store.tables.erasure import Erasure

RECEIPT_TYPE = "memsteward-receipt+jwt"

# The words of a format never change, since a receipt is signed anew at each reading.
_NOT_COVERED_1 = {
    "paraphrases_in_runs": "Quotes in runs are redacted. Paraphrases and opaque data are not.",
    "earlier_dumps": "An earlier dump or snapshot opens with the master key until it is rotated.",
    "dead_rows": "Deleted rows stay in the database's files until they are scrubbed.",
    "copies_held_by_agents": "Whoever read the records must purge their own copies.",
}
_NOT_COVERED_2 = {
    **_NOT_COVERED_1,
    "paraphrases_in_runs": "A loose paraphrase stays, as does one by a user or a tool, or in a run "
    "that did not read the memory.",
    "host_copies": "Even after a scrub, the database's host may keep vectors and wrapped keys in "
    "its log, replicas and backups, until those are overwritten or expire.",
    "fingerprints": "To redact late writes, sealed fingerprints of the quotes are kept for a day.",
    "index_in_memory": "A server's memory may hold vectors and hashed words until its next sweep. "
    "They are never served.",
}
_HOW = {
    "runs": "Those that read an erased memory, and the other runs of its owner: for its sentences "
    "and identifiers, and for what it was promoted from.",
    "runs_for_restatements": "Those that read it: for an assistant's sentences close in meaning.",
    "episodes": "Those of an erased memory's owner that the requester could change: for its "
    "sentences and identifiers.",
}
_UNREACHED = (
    *("damaged_revisions", "damaged_rows", "opaque_values", "structural_names"),
    *("runs_without_model", "users_messages_spared", "episodes_spared"),
)


def receipt(
    signer: Signer, erasure: Erasure, removed: Mapping[str, int], *, whole: bool
) -> str | None:
    """Ed25519 is deterministic, so the receipt is the same at each reading and is not stored."""
    if erasure.completed_at is None:
        return None
    claims: dict[str, Any] = {
        "format": 1,
        "erasure": str(erasure.id),
        "tenant": str(erasure.tenant_id),
        "target": erasure.kind,
        "accepted_at": erasure.created_at.isoformat(),
        "completed_at": erasure.completed_at.isoformat(),
        "removed": dict(removed),
        "counted": "everything" if whole else "what_the_requester_could_read",
        "not_covered": _NOT_COVERED_1,
    }
    if (report := erasure.report if whole else erasure.requester_report) is not None:
        claims |= {
            "format": 2,
            "searched": {name: {"count": report.get(name, 0), "how": _HOW[name]} for name in _HOW},
            "not_reached": {name: report.get(name, 0) for name in _UNREACHED},
            "deferred_by_hold": "was_held" in report,
            "not_covered": _NOT_COVERED_2,
        }
    return signer.sign(claims, RECEIPT_TYPE)


class BadReceipt(Invalid):
    """The receipt does not hold: it was changed, or another key signed it."""


def verify(document: bytes, keys: Sequence[PublicKey]) -> dict[str, Any]:
    """The claims of a bare receipt, or of an erasure's JSON whose other fields agree with them."""
    given = _parsed(document)
    token = given.get("receipt") if isinstance(given, dict) else given
    if not isinstance(token, str) or not token:
        raise BadReceipt("The file holds no receipt. Only a completed erasure has one.")
    for key in keys:
        try:
            claims = key.verify(token, RECEIPT_TYPE)
        except BadSignature:
            continue
        if isinstance(given, dict):
            _check_agreement(given, claims)
        return claims
    raise BadReceipt


def public_keys(document: bytes) -> list[PublicKey]:
    """From a JWK Set, one JWK, or the `x` of one."""
    given = _parsed(document)
    try:
        jwks = given.get("keys", [given]) if isinstance(given, dict) else [{"x": given}]
        return [PublicKey.from_text(jwk["x"]) for jwk in jwks]
    except (KeyError, TypeError, ValueError):
        raise Invalid.field(
            "--public-key", "give a file saved from /.well-known/jwks.json, or the `x` in it"
        ) from None


def _parsed(document: bytes) -> Any:
    # A shell may have saved it with a byte order mark, as UTF-16, or in quotes.
    text = document.decode(json.detect_encoding(document), errors="replace").strip()
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text[1:-1] if text[:1] == text[-1:] == "'" else text


def _check_agreement(erasure: dict[str, Any], claims: dict[str, Any]) -> None:
    signed = {
        "id": claims["erasure"],
        "status": "completed",
        "counts": claims["removed"],
        "created_at": _instant(claims["accepted_at"]),
        "completed_at": _instant(claims["completed_at"]),
    }
    for name in signed.keys() & erasure.keys():
        stated = _instant(erasure[name]) if name.endswith("_at") else erasure[name]
        if name == "counts" and isinstance(stated, dict):
            # An older receipt lacks the counts that were added since.
            stated = {key: n for key, n in stated.items() if n != 0 or key in signed[name]}
        if stated != signed[name]:
            raise BadReceipt(f"The erasure's `{name}` is not what its receipt says.")


def _instant(text: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
