"""The name of every detector, so that a rule which misspells one can be told so."""

from policies.detectors import identifiers, key_formats, orders, sensitive
from policies.detectors.finding import Category

BY_CATEGORY: dict[Category, tuple[str, ...]] = {
    "credential": (
        *("private_key", "url_password", "authorization", "password", "api_key", "secret"),
        *("token", "pin", "recovery_code", "seed_phrase"),
        *key_formats.NAMES,
    ),
    "identifier": ("card", "iban", "bank_account", "passport", *identifiers.NAMES),
    "contact": ("email", "phone"),
    "order": tuple(orders.NAMES),
    "sensitive": tuple(sensitive.NAMES),
}
DETECTORS = {name: category for category, names in BY_CATEGORY.items() for name in names}
