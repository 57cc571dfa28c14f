"""Card numbers, IBANs and national ids.

One random number in ten passes a check digit, so a checksum alone never decides: the shape must
be distinctive too, or the words before must say what the number is.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from stdnum import iban, luhn, numdb
from stdnum.util import get_cc_module

from policies.detectors.finding import Finding
from policies.detectors.reading import Reading

_START = r"(?:(?<![a-z0-9])|(?<=\\[nrt]))"
_END = r"(?![a-z0-9]|[-_.][0-9])"

_OTHER_NUMBER = re.compile(
    r"(?<![a-z])(?:order|tracking|invoice|ticket|booking|reservation|confirmation|ref|reference"
    r"|serial|imei|isbn|ean|upc|sku|part|item|model|case|shipment|parcel|package|fedex|ups|usps|dhl"
    r"|transaction|txn|receipt|timestamp|ts|hash|seed|trace|build|barcode|id)s?"
    r"(?:[\W_]{0,4}(?:number|num|no|nr|id|code|is|was)){0,3}[^\w,.;\n]{0,6}[._]? ?$"
    r"|(?:user|team|agent|customer):$"
)
_PART_OF_A_NAME = re.compile(r"[a-z0-9][-_/.]$")

_CARD = re.compile(
    _START + r"(?<![0-9][.-])(?<!\+)(?:[0-9]{12,19}|[0-9]{4}(?P<gap>[ .-]| - |  )"
    r"(?:[0-9]{6}(?P=gap)[0-9]{4,5}|[0-9]{4}(?P=gap)[0-9]{4}(?:(?P=gap)[0-9]{1,4})?))" + _END
)
_NINETEEN_DIGITS = re.compile(_START + r"[0-9]{4}([ -])(?:[0-9]{4}\1){3}[0-9]{3}" + _END)
_CARD_CUE = re.compile(
    r"(?<![a-z])(?:(?:credit|debit|master)?card(?:s|number|no)?|ccn?|pan|visa|amex|american express"
    r"|maestro|diners|jcb|unionpay|carte|tarjeta|cartão|(?:kredit)?karte)(?![a-z])|卡|カード|карт"
)
_CARD_FOR = re.compile(r"card(?: number| used)? (?:for|on) [a-z ]{1,24}(?: is| was|:) $")
# The large networks, at the lengths that they commonly issue.
_COMMON_CARD = re.compile(
    r"(?:4...|5[1-5]..|2[2-7]..|6011|64[4-9].|6[25]..|35[2-8].).{12}|3[47].{13}|3(?:0[0-5]|[68].).{11}"
)
_TIME_OR_ISBN = re.compile(r"1[4-9].{11}(?:...){0,2}|(?:19|20)..[01].[0-3].+|97[89].{10}|(.)\1+")
_GROUP_BEFORE = re.compile(r"(?<![0-9])[0-9]{4} $")
_GROUP_AFTER = re.compile(r" [0-9]{4} [0-9]")
_NOT_DIGIT = re.compile(r"[^0-9]")

_IBAN_START = re.compile(_START + r"(?P<country>[a-z]{2})[0-9]{2}(?=[ -]?[a-z0-9]{4})")
_SSN = re.compile(
    _START + r"(?<![0-9]-)(?!000|666|9)[0-9]{3}-(?!00)[0-9]{2}-(?!0000)[0-9]{4}" + _END
)


class _NationalId(NamedTuple):
    name: str
    cue: str
    shape: str
    is_valid: Callable[[str], bool]


def _digits(count: int) -> str:
    return rf"[0-9](?:[ .-]?[0-9]){{{count - 1}}}"


def _checked(country: str, kind: str) -> Callable[[str], bool]:
    def is_valid(number: str) -> bool:
        module = get_cc_module(country, kind)
        return module is not None and bool(module.is_valid(re.sub("[ .-]", "", number)))

    return is_valid


_NATIONAL_IDS = (
    # The first two have no check digit.
    _NationalId("us_ssn", r"ssn|ss ?#|social[ _]?security|itin", _digits(9), bool),
    _NationalId(
        "gb_nino", "nino|ni number|national insurance", r"[a-z]{2}(?: ?[0-9]{2}){3} ?[a-d]", bool
    ),
    _NationalId("gb_nhs", "nhs", _digits(10), _checked("gb", "nhs")),
    _NationalId("ca_sin", "sin|social insurance", _digits(9), _checked("ca", "sin")),
    _NationalId("au_tfn", "tfn|tax file", _digits(9), _checked("au", "tfn")),
    _NationalId("br_cpf", "cpf", _digits(11), _checked("br", "cpf")),
    _NationalId("cn_ric", "身份证|resident id", r"[0-9]{17}[0-9x]", _checked("cn", "ric")),
    _NationalId("de_idnr", "steuer[a-z-]{0,24}|idnr", _digits(11), _checked("de", "idnr")),
    _NationalId("es_dni", "dni|nif", _digits(8) + "-?[a-z]", _checked("es", "dni")),
    _NationalId("es_nie", "nie", r"[xyz]-?[0-9]{7}-?[a-z]", _checked("es", "nie")),
    _NationalId("fr_nir", "nir|insee|sécurité sociale", _digits(15), _checked("fr", "nir")),
    _NationalId("in_aadhaar", "aadhaa?r", _digits(12), _checked("in", "aadhaar")),
    _NationalId(
        "it_codice_fiscale",
        "codice fiscale",
        "[a-z]{6}[a-z0-9]{10}",
        _checked("it", "codicefiscale"),
    ),
    _NationalId("nl_bsn", "bsn|burgerservicenummer", _digits(9), _checked("nl", "bsn")),
    _NationalId("pl_pesel", "pesel", _digits(11), _checked("pl", "pesel")),
    _NationalId(
        "se_personnummer", "personnummer", "[0-9]{6,8}-?[0-9]{4}", _checked("se", "personnummer")
    ),
)
NAMES = tuple(kind.name for kind in _NATIONAL_IDS)
_CUES = "|".join(f"(?P<{kind.name}>{kind.cue})" for kind in _NATIONAL_IDS)
_NATIONAL_CUE = re.compile(f"(?<![a-z])(?:{_CUES})(?![a-z])")
_AFTER_CUE = {
    kind.name: (re.compile(rf"[^0-9]{{0,40}}?{_START}({kind.shape}){_END}"), kind.is_valid)
    for kind in _NATIONAL_IDS
}
_FIVE_DIGITS = re.compile(r"[0-9](?:[ .a-z-]{0,3}+[0-9]){4}")


def has_long_number(reading: Reading) -> bool:
    """Whether there are enough digits together for any identifier or phone number."""
    return _FIVE_DIGITS.search(reading.lower) is not None


def names_another_number(lead: str) -> bool:
    """Whether these words end by introducing something harmless, as "order no. " does."""
    return _OTHER_NUMBER.search(lead) is not None


def find_identifiers(reading: Reading) -> Iterator[Finding]:
    yield from _ibans(reading)
    yield from _national_ids(reading)
    yield from _cards(reading, _NINETEEN_DIGITS)
    yield from _cards(reading, _CARD)


def _cards(reading: Reading, shape: re.Pattern[str]) -> Iterator[Finding]:
    position, last_end = 0, None
    while match := shape.search(reading.lower, position):
        if _is_card(reading, match, follows_card=last_end == match.start() - 1):
            yield Finding("identifier", "card", *match.span())
            position = last_end = match.end()
        else:
            position = match.start() + 4


def _is_card(reading: Reading, match: re.Match[str], follows_card: bool) -> bool:
    digits = _NOT_DIGIT.sub("", match[0])
    if _TIME_OR_ISBN.fullmatch(digits):
        return False
    lead = reading.before(match.start())
    is_common = _COMMON_CARD.fullmatch(digits) is not None
    is_named = _CARD_CUE.search(lead) is not None
    stands_alone = not _PART_OF_A_NAME.search(lead[-2:]) and not (
        " " in match[0] and _in_longer_number(reading, match, follows_card)
    )
    if is_common + is_named + stands_alone < 2 or not luhn.is_valid(digits):
        return False
    return not names_another_number(lead) or _CARD_FOR.search(lead) is not None


def _in_longer_number(reading: Reading, match: re.Match[str], follows_card: bool) -> bool:
    """Whether more groups of digits adjoin it, as in a tracking number, that are no card."""
    if not follows_card and _GROUP_BEFORE.search(reading.before(match.start())[-6:]):
        return True
    if not _GROUP_AFTER.match(reading.lower, match.end()):
        return False
    following = _CARD.match(reading.lower, match.end() + 1)
    return not (following and _COMMON_CARD.fullmatch(_NOT_DIGIT.sub("", following[0])))


@cache
def _iban_rest(country: str) -> re.Pattern[str] | None:
    """What follows the check digits. Its exact length keeps the next word out of the match."""
    structure = numdb.get("iban").info(country.upper())[0][1].get("bban")
    if not structure:
        return None
    length = sum(map(int, re.findall(r"[0-9]+", structure)))
    return re.compile(rf"(?:[ -]?[a-z0-9]){{{length}}}(?![a-z0-9])")


def _ibans(reading: Reading) -> Iterator[Finding]:
    for start in _IBAN_START.finditer(reading.lower):
        shape = _iban_rest(start["country"])
        rest = shape.match(reading.lower, start.end()) if shape else None
        if rest and iban.is_valid(start[0] + rest[0], check_country=False):
            yield Finding("identifier", "iban", start.start(), rest.end())


def _national_ids(reading: Reading) -> Iterator[Finding]:
    for match in _SSN.finditer(reading.lower):
        lead = reading.before(match.start())
        if not _PART_OF_A_NAME.search(lead[-2:]) and not _names_no_person(lead):
            yield Finding("identifier", "us_ssn", *match.span())
    for cue in _NATIONAL_CUE.finditer(reading.lower):
        name = str(cue.lastgroup)
        shape, is_valid = _AFTER_CUE[name]
        number = shape.match(reading.lower, cue.end())
        if number and is_valid(number[1]):
            between = reading.lower[cue.end() : number.start(1)]
            if not _names_no_person(between):
                yield Finding("identifier", name, *number.span(1))


def _names_no_person(lead: str) -> bool:
    """An order id is harmless, but a plain "ID" may well be a person's."""
    return names_another_number(lead.replace("id", ""))
