"""The one module that touches cryptographic primitives."""

import base64
import hashlib
import hmac
import json
import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jwt
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

KEY_BYTES = 32

_FORMAT = b"\x01"
_NONCE_BYTES = 12
_TAG_BYTES = 16
SEALED_KEY_BYTES = len(_FORMAT) + _NONCE_BYTES + KEY_BYTES + _TAG_BYTES


class BrokenSeal(Exception):
    """The ciphertext was changed, moved to another place, or sealed under another key."""


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def derive(key: bytes, purpose: str, length: int = KEY_BYTES) -> bytes:
    return HKDF(hashes.SHA256(), length, None, f"memsteward/{purpose}".encode()).derive(key)


def seal(key: bytes, plaintext: bytes, place: bytes) -> bytes:
    """Format byte, nonce, then AES-256-GCM. It opens only for the same `place`."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return _FORMAT + nonce + AESGCM(key).encrypt(nonce, plaintext, _FORMAT + place)


def unseal(key: bytes, sealed: bytes, place: bytes) -> bytes:
    return _unseal(AESGCM(key), sealed, place)


def unsealer(key: bytes) -> Callable[[bytes, bytes], bytes]:
    """`unseal`, for a key that opens many values: setting it up takes longer than opening one."""
    return partial(_unseal, AESGCM(key))


def _unseal(cipher: AESGCM, sealed: bytes, place: bytes) -> bytes:
    if sealed[:1] != _FORMAT:
        raise BrokenSeal
    nonce, ciphertext = sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :]
    try:
        return cipher.decrypt(nonce, ciphertext, _FORMAT + place)
    except (InvalidTag, ValueError):
        raise BrokenSeal from None


def keyed_hash(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")


def keyed_hasher(key: bytes) -> Callable[[bytes], bytes]:
    """`keyed_hash` for many short texts: the key is set up once, and the thread never yields."""
    keyed = hmac.new(key, digestmod="sha256")

    def hashed(data: bytes) -> bytes:
        state = keyed.copy()
        state.update(data)
        return state.digest()

    return hashed


def key_streams(key: bytes, salts: NDArray[np.int64], length: int) -> NDArray[np.uint8]:
    """A row of bytes for each salt: AES in counter mode, with all the counters in one call."""
    counters = np.empty((len(salts), -(-length // 16), 2), ">i8")
    counters[..., 0], counters[..., 1] = salts[:, None], np.arange(counters.shape[1])
    streams = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(counters.tobytes())
    return np.frombuffer(streams, np.uint8).reshape(len(salts), -1)[:, :length]


def short_hashes(key: bytes, words: Sequence[str]) -> bytes:
    """Four bytes of keyed BLAKE2s for each word: enough to match terms within one space."""
    keyed = hashlib.blake2s(key=key, digest_size=4)
    digests = []
    for word in words:
        state = keyed.copy()
        state.update(word.encode())
        digests.append(state.digest())
    return b"".join(digests)


class NameCipher:
    """AES-SIV. Equal names give equal text, so the database can compare what it cannot read."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESSIV(derive(key, "names", 2 * KEY_BYTES))

    def conceal(self, name: str) -> str:
        sealed = _FORMAT + self._cipher.encrypt(name.encode(), [_FORMAT])
        return base64.urlsafe_b64encode(sealed).decode()

    def reveal(self, concealed: str) -> str:
        try:
            sealed = base64.urlsafe_b64decode(concealed)
            return self._cipher.decrypt(sealed[1:], [sealed[:1]]).decode()
        except (InvalidTag, ValueError):
            raise BrokenSeal from None


class BadSignature(Exception):
    """The statement was changed, is of another type, or was signed by another key."""


class PublicKey:
    """Checks what a `Signer` made. A key or an algorithm that the statement names is ignored."""

    def __init__(self, key: Ed25519PublicKey) -> None:
        self._key = key
        members = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_bytes_raw())}
        # The thumbprint of RFC 7638.
        self.id = _base64url(digest(json.dumps(members, separators=(",", ":")).encode()))
        self.jwk = {**members, "kid": self.id, "alg": "EdDSA", "use": "sig"}

    @classmethod
    def from_text(cls, x: str) -> "PublicKey":
        return cls(Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(x + "=")))

    def verify(self, token: str, statement_type: str) -> dict[str, Any]:
        try:
            decoded = jwt.decode_complete(token, self._key, algorithms=["EdDSA"])
        except (jwt.PyJWTError, ValueError):
            raise BadSignature from None
        # Base64 has several spellings of the same bytes, and only one of them was issued.
        as_issued = token.endswith("." + _base64url(decoded["signature"]))
        if not as_issued or decoded["header"].get("typ") != statement_type:
            raise BadSignature
        claims: dict[str, Any] = decoded["payload"]
        return claims


class Signer:
    """Signs JSON with Ed25519, as a compact JWS (RFC 7515, RFC 8037)."""

    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PublicKey(self._key.public_key())

    def sign(self, claims: dict[str, Any], statement_type: str) -> str:
        headers = {"typ": statement_type, "kid": self.public.id}
        return jwt.encode(claims, self._key, "EdDSA", headers)


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
