"""E-mail addresses and phone numbers."""

import re
from collections.abc import Iterator

import phonenumbers

from policies.detectors.finding import Finding
from policies.detectors.identifiers import names_another_number
from policies.detectors.reading import Reading

# Latin, Greek and Cyrillic: in a script without spaces, an address would take in its sentence.
_LETTER = r"a-z\u00c0-\u024f\u0370-\u04ff"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}0-9_%+-])[{_LETTER}0-9_][{_LETTER}0-9_.%+'-]{{0,63}}+@"
    rf"(?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}}(?P<ending>[{_LETTER}]{{2,24}}+)(?![0-9])"
)
_FILE_ENDINGS = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service"})
_URL_USER = re.compile(r"://[^\s/]*$")

_NUMBER = re.compile(
    r"(?<![a-z0-9_/.+-])(?:\+ ?)?\(?[0-9](?:(?:[ .-]|\) ?|\)-| ?\()?[0-9]){6,15}+(?![0-9a-wyz_])"
)
_SHORTEST_NUMBER = 7
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\([2-9]\d\d\)[ -]?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}")
_DATE_OR_ADDRESS = re.compile(
    r"\d{4}([.-])\d\d\1\d\d(?: .*)?|\d\d?([.-])\d\d?\2\d{4}(?: .*)?|\d{1,3}(?:\.\d{1,3}){3}"
    r"|(?:19|20)\d\d-(?:19|20)\d\d"
)
_PHONE_CUE = re.compile(
    r"(?:(?<![a-z])(?:(?:tele|cell)?phone(?:number)?|tel|mobile|cell|fax|whatsapp|sms|call|dial"
    r"|(?:text|reach|ring|contact) (?:me|us|him|her|them)|(?:my|his|her) number|tel[eé]fono?)"
    r"(?![a-z])|电话|手机|電話)[^0-9]{0,20}$"
)


def find_emails(reading: Reading) -> Iterator[Finding]:
    if "@" not in reading.lower:
        return
    for match in _EMAIL.finditer(reading.lower):
        is_login = match[0].startswith("git@") or _URL_USER.search(reading.before(match.start()))
        if not is_login and match["ending"] not in _FILE_ENDINGS:
            yield Finding("contact", "email", *match.span())


def find_phones(reading: Reading) -> Iterator[Finding]:
    for match in _NUMBER.finditer(reading.lower):
        lead = reading.before(match.start())
        # The last group may belong to the sentence: "... 0958 24 hours a day".
        for number in (match[0], match[0].rpartition(" ")[0]):
            if len(number) >= _SHORTEST_NUMBER and _is_phone(number, lead):
                yield Finding("contact", "phone", match.start(), match.start() + len(number))
                break


def _is_phone(number: str, lead: str) -> bool:
    if number.startswith("+"):
        return phonenumbers.is_possible_number_string(number, "ZZ")
    if _NORTH_AMERICAN.fullmatch(number):
        return not names_another_number(lead)
    if not _PHONE_CUE.search(lead):
        return False
    return not _DATE_OR_ADDRESS.fullmatch(number) and not names_another_number(lead)
