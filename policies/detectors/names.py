"""The name of every detector, so that a rule which misspells one can be told so."""

from policies.detectors import identifiers, key_formats, orders, sensitive

DETECTORS: tuple[str, ...] = (
    *("private_key", "url_password", "authorization", "password", "api_key", "secret", "token"),
    *("pin", "card", "iban", "email", "phone"),
    *("bank_account", "passport", "recovery_code", "seed_phrase"),
    *key_formats.NAMES,
    *identifiers.NAMES,
    *orders.NAMES,
    *sensitive.NAMES,
)
