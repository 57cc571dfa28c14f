import json

import pytest

from policies.detectors import PLACEHOLDER, SECRETS, redact_credentials
from policies.screening import redact_field

FORMS = {
    "tight": lambda call: json.dumps(call, ensure_ascii=False, separators=(",", ":")),
    "indented": lambda call: json.dumps(call, ensure_ascii=False, indent=2),
    "in another string": lambda call: json.dumps(
        {"arguments": json.dumps(call, ensure_ascii=False)}, ensure_ascii=False
    ),
    "as Python prints it": repr,
}


def call_with(name, value):
    return {"user": "al", name: value, "remember": "yes"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "902817") for name in ("pin", "pinCode", "newPin", "card_pin", "暗証番号")),
        *((name, "hunter22") for name in ("Kennwort", "senha", "hasło", "비밀번호")),
        ("cardCvv", "123"),
        ("recoveryCodes", "a1b2-c3d4"),
        ("socialSecurityNumber", "536221987"),
    ],
)
def test_a_secret_member_is_found_in_text_as_in_an_object(form, name, value):
    call, redacted, written = call_with(name, value), call_with(name, PLACEHOLDER), FORMS[form]
    assert redact_field({"value": call}, "value", SECRETS) == redacted
    assert redact_credentials(written(call)) == written(redacted)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("pin_code", "560001"),
        ("orderNumber", "4111111111111111"),
        ("isPinned", "1234"),
        ("spin", "1200"),
        ("pin", 1234.5),
        ("Kennwort", ""),
    ],
)
def test_other_members_are_left_alone(form, name, value):
    call = call_with(name, value)
    assert redact_field({"value": call}, "value", SECRETS) == call
    assert redact_credentials(text := FORMS[form](call)) == text


def test_a_number_and_a_value_with_an_escape_go_whole():
    text = json.dumps({"newPin": 902817, "Kennwort": "pässwort77"})
    assert redact_credentials(text) == f'{{"newPin": {PLACEHOLDER}, "Kennwort": "{PLACEHOLDER}"}}'
