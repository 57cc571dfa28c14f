import base64
import random
import uuid

import pytest

from policies.detectors import detect, redact_credentials

VISA = "4111111111111111"


@pytest.mark.parametrize(
    ("detector", "frame", "number"),
    [
        ("card", "{}", VISA),
        ("card", "I paid for the order with {}.", "4111 1111 1111 1111"),
        ("card", "Use {} 12/29", "5555-5555-5555-4444"),
        ("card", "Use {} 123", "4111 1111 1111 1111"),
        ("card", "Use {} please", "3782 822463 10005"),
        ("card", "Use {} please", "4111\u00a01111\u00a01111\u00a01111"),
        ("card", "用{}付款", "４１１１１１１１１１１１１１１１"),
        ("card", "My card number is {}", "6759 0000 0000 0000 005"),
        ("card", "Card: {}", "675900000000"),
        ("card", "My card from 2024 {}", "4111 1111 1111 1111"),
        ("card", "User: {}", VISA),
        ("card", "The card for this booking is {}", VISA),
        ("card", "ann,{},12/29", VISA),
        ("iban", "Pay {} soon", "DE89 3704 0044 0532 0130 00"),
        ("iban", "Pay {} then rest", "BE68 5390 0754 7034"),
        ("iban", "Pay {}.", "gb82west12345698765432"),
        ("iban", "Pay {}.", "FR14 2004 1010 0505 0001 3M02 606"),
        ("us_ssn", "It is {}.", "536-90-4399"),
        ("us_ssn", "My ID is {}.", "536-90-4399"),
        ("us_ssn", "SSN {}", "536904399"),
        ("us_ssn", "My social security number is {}", "536 90 4399"),
        ("gb_nino", "National Insurance number {}", "AB 12 34 56 C"),
        ("gb_nhs", "NHS number {}", "943 476 5919"),
        ("ca_sin", "My SIN is {}", "123-456-782"),
        ("au_tfn", "TFN {}", "123 456 782"),
        ("br_cpf", "CPF {}", "390.533.447-05"),
        ("cn_ric", "身份证号{}", "360426199101010071"),
        ("de_idnr", "Steuer-ID {}", "36 574 261 809"),
        ("es_dni", "DNI {}", "54362315K"),
        ("es_nie", "NIE {}", "X2482300W"),
        ("fr_nir", "NIR {}", "2 95 10 99 126 111 93"),
        ("in_aadhaar", "Aadhaar {}", "2341 2341 2346"),
        ("it_codice_fiscale", "Codice fiscale {}", "RCCMNL83S18D969H"),
        ("nl_bsn", "BSN {}", "1112.22.333"),
        ("pl_pesel", "PESEL {}", "44051401359"),
        ("se_personnummer", "Personnummer {}", "880320-0016"),
    ],
)
def test_an_identifier_is_redacted_and_its_sentence_kept(detector, frame, number):
    text = frame.format(number)
    assert [(found.category, found.detector) for found in detect(text)] == [
        ("identifier", detector)
    ]
    assert redact_credentials(text) == frame.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "My card is 4111 1111 1111 1112",
        "Pay DE89 3704 0044 0532 0130 01",
        "NHS number 943 476 5918",
        f"Order {VISA}, order no. {VISA}, tracking number is {VISA}, invoice #{VISA}",
        f'Charge my card for {{"order_id": "{VISA}"}}',
        f"https://example.com/status/{VISA} and 0.{VISA} and INV-{VISA}",
        "USPS 9400 4111 1111 1111 1111 00 and 1Z999AA10123456784",
        "The card came at 1700000000004, or 20260301100008",
        "A card and the book 9780306406157, ISBN 978-0-306-40615-7",
        "IMEI 490154203237518",
        "Part number 536-90-4399, order 536-90-4399, AB-536-90-4399",
        "Call 536904399 on 2026-03-01 about 000-12-3456",
        "Social security paid for order 536904399",
    ],
)
def test_other_numbers_come_through_untouched(text):
    assert redact_credentials(text) == text


def test_random_ids_hashes_and_times_come_through_untouched():
    chance = random.Random(0)
    for _ in range(2000):
        text = " ".join(
            [
                str(uuid.UUID(bytes=chance.randbytes(16), version=4)),
                chance.randbytes(chance.choice([16, 20, 32])).hex(),
                "mem_" + base64.b32encode(chance.randbytes(24)).decode().rstrip("=").lower(),
                *(str(int(chance.uniform(1.5e9, 1.9e9) * 10**scale)) for scale in (0, 3, 6, 9)),
                f"order {chance.randrange(10**15, 10**16)}",
                f"{chance.randrange(100, 999)}-{chance.randrange(10**7)}-{chance.randrange(10**7)}",
            ]
        )
        assert redact_credentials(text) == text


def test_cards_in_a_row_are_all_redacted():
    for gap in (" ", ", ", "\n"):
        text = gap.join(["4111 1111 1111 1111", "5555 5555 5555 4444", VISA])
        assert redact_credentials(text) == gap.join(["[redacted]"] * 3)
