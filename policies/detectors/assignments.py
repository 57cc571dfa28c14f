"""Credentials that only their name gives away: `password=...`, "my API key is ...", headers."""

import re
from collections.abc import Iterator

from policies.detectors.finding import Finding
from policies.detectors.reading import Reading
from policies.detectors.secret_values import (
    is_code,
    is_unlike_a_word,
    looks_generated,
    says_nothing,
)

# Each group is a detector. `password` and `api_key` name secrets for certain, whereas "token" and
# "secret" have everyday meanings and need a value that looks generated.
_NAMES = r"""(?:
    (?P<password>pass(?:word|wd|phrase|code|wort)|(?<![a-z])pwd?|contraseña|mot\ de\ passe
        |(?:db|user|admin|root|smtp|mail|mysql|pg|redis|ftp|proxy|auth)_?pass|пароль|密码|パスワード)
  | (?P<api_key>(?:api|secret|access|private|signing|encryption|master|subscription)[_ -]?key
        |(?:client|api|app|consumer|webhook|jwt|signing)[_ -]?secret|secret_key_base
        |(?:access|auth|api|refresh|session|bearer|bot|private|security)[_ -]?token)
  | (?P<secret>secret|credential|(?<![a-z_])(?<![a-z]\ )pass)
  | (?P<token>token)
)"""
_FRAGMENTS = ("pass", "pw", "key", "secret", "token", "credential", "contraseña", "пароль")
_FRAGMENTS_UNSPACED = ("密码", "パスワード")
_NAME = re.compile(_NAMES + r"s?(?:[_-]?(?:value|\d))?$", re.VERBOSE)
_ASSIGNMENT = re.compile(
    _NAMES
    + r"""(?:
        :\r?\n(?=[ \t]{0,8}[^\s:=]{4,128}+(?:[\r\n]|$))
      | \\?["'`*]{0,2}[ \t]{0,8}(?P<sign>:=|=>|=(?!=)|:(?!:)|>(?=[^<\s]{1,128}</))(?:\*\*(?=\ ))?
      | (?:\ (?:for|to|of|on|at)(?:\ [\w.@'-]{1,40}){1,4}?)?
        \ (?:is\ now|is\ set\ to|is|was|ist|es|est|(?P<changed>to))(?::\s|[ :])
      | [是为は]:?
      | \ (?P<adjacent>)
    )[ \t]{0,8}""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""\\?(?P<quote>["'`])(?P<quoted>(?:\\[^\n"']|\\["'](?=\w)|(?!(?P=quote))[^\n\\]){1,512}+)
        \\?(?P=quote)
      | ["']?(?P<bare>(?:
            [^\s"`&;,\\<\u3001-\u9fff]++ | [&;,](?![A-Za-z_ ]{2,24}=) | \\(?!n) | <(?!/)
        )++)""",
    re.VERBOSE,
)
_ENDS_ENTRY = re.compile(r"[ \t]{0,8}(?:$|[\r\n,;}\"]|\\n|\w{1,24}[:=])|\.(?:\s|$)")
# Cursors and lookup keys are called tokens and keys too, and open nothing.
_OPENS_NOTHING = re.compile(
    r"(?:page|next|continuation|pagination|cursor|sync|idempotency|request|resume"
    r"|cache|public|publishable|site|primary|partition|sort|object)[_ -]?$"
)
# A flag about a password, or the working directory, which is PWD too.
_FLAG = re.compile(r"(?<![a-z])(?:forgot|has|show|hide|requires?|needs?|uses?)_$")
_HOME_FOLDERS = ("/home/", "/Users/")
_CHANGE = re.compile(r"(?:chang|updat|set|rotat)[a-z]{0,4} (?:[\w'-]{1,20} ){0,3}$")
_LOGIN_LIST = re.compile(r"(?:and |with |using |[,/] ?|--)$")
_OPEN_STRING = re.compile(r"""[\s(\[,=+](["'])[\w ]*$""")
_SHORTEST = {"api_key": 8, "secret": 8, "token": 16}
_HEAD = 160

_HEADER = re.compile(
    r"(?:(?P<header>authorization\\?[\"']?[ ]?[:=][ ]?\\?[\"']?(?:bearer|basic|token) )"
    r"|(?<![a-z])bearer )(?P<value>[\w.~+/-]{7,}[\w~+/-]=*)",
    re.ASCII,
)
_ENVIRONMENT_KEY = re.compile(r"_KEY=[\"']?(?P<value>[\w+/-]{20,}=*)", re.ASCII)
_CURL_USER = re.compile(r" (?:-u|--user)[ =][\"']?[\w.@-]{1,64}:(?P<value>[^\s\"']{4,})")
_PIN = re.compile(
    r"(?<![a-z])(?:pin(?:[ _](?:number|code))?|cv[vc]2?)[\"']?"
    r"(?: is |[ ]?[:=][ ]?|(?<=cv[vc]) )[\"']?"
    r"(?P<value>[0-9]{3,4})(?![\w-]|[.,][0-9])"
)


def find_assignments(reading: Reading) -> Iterator[Finding]:
    if reading.mentions(_FRAGMENTS) or reading.mentions(_FRAGMENTS_UNSPACED):
        yield from _named_values(reading)
    if reading.mentions(("bearer ", "authorization")):
        for match in _HEADER.finditer(reading.lower):
            value = reading.text[match.start("value") : match.end()]
            if not says_nothing(value) and (match["header"] or looks_generated(value, 16)):
                yield Finding("credential", "authorization", *match.span("value"))
    if "_KEY=" in reading.text:
        for match in _ENVIRONMENT_KEY.finditer(reading.text):
            if _fits("token", match["value"], reading.before(match.start())):
                yield Finding("credential", "api_key", *match.span("value"))
    if "curl " in reading.lower:
        for match in _CURL_USER.finditer(reading.text):
            if not says_nothing(match["value"]):
                yield Finding("credential", "password", *match.span("value"))
    if reading.mentions(("pin", "cv")):
        for match in _PIN.finditer(reading.lower):
            yield Finding("credential", "pin", *match.span("value"))


def find_secret_member(name: str, value: str) -> Finding | None:
    """The whole of an object's value, if the name of its key says that it is a secret."""
    name = name.lower()
    named = _NAME.search(name)
    if named is None or says_nothing(value):
        return None
    detector = _detector(named)
    if not _fits(detector, value, name[: named.start()]):
        return None
    return Finding("credential", detector, 0, len(value))


def _named_values(reading: Reading) -> Iterator[Finding]:
    position = 0
    while named := _ASSIGNMENT.search(reading.lower, position):
        position = named.end()
        # Judging only its head keeps a value that is passed over from being read again and again.
        given = _VALUE.match(reading.text, position, position + _HEAD)
        if given is None or not _is_secret(reading, named, given):
            continue
        if given.end() == position + _HEAD:
            given = _VALUE.match(reading.text, position) or given
        position = given.end()
        yield Finding("credential", _detector(named), *_span(given, in_prose=not named["sign"]))


def _detector(named: re.Match[str]) -> str:
    return next(name for name in ("password", *_SHORTEST) if named[name])


def _span(given: re.Match[str], in_prose: bool) -> tuple[int, int]:
    if given["quoted"]:
        return given.span("quoted")
    start = given.start("bare")
    return start, start + len(given["bare"].rstrip(".,;:)}'\\" + "?" * in_prose))


def _is_secret(reading: Reading, named: re.Match[str], given: re.Match[str]) -> bool:
    start, end = _span(given, in_prose=not named["sign"])
    value, detector = reading.text[start:end], _detector(named)
    lead = reading.before(named.start())
    if len(value) < 2 or not _fits(detector, value, lead):
        return False
    if says_nothing(value) or says_nothing(given[0]):
        return False
    if given["bare"] and (is_code(value) or _NAME.fullmatch(value.lower())):
        return False
    if not named["sign"]:
        return _is_stated(named, value, lead, quoted=bool(given["quoted"]))
    string = _OPEN_STRING.search(lead)
    if string and string[1] not in named[0] and given[0].startswith(string[1]):
        return False  # The quote ends a string instead of starting one: input("Password: ").
    if given["quoted"] or named["sign"] == "=":
        return True
    if detector != "password":
        return looks_generated(value, _SHORTEST[detector])
    # After a colon, a plain word is the password unless a sentence goes on from it.
    return is_unlike_a_word(value) or (
        len(value) > 2 and bool(_ENDS_ENTRY.match(reading.text, end))
    )


def _is_stated(named: re.Match[str], value: str, lead: str, quoted: bool) -> bool:
    """In a sentence, where most of what follows "the password is" is no password."""
    if named["changed"] and not _CHANGE.search(lead):
        return False
    if named["adjacent"] is not None:
        if named["password"] and _LOGIN_LIST.search(lead):
            return looks_generated(value, 6)
        return looks_generated(value, 20)
    if named["password"]:
        return quoted or is_unlike_a_word(value)
    return looks_generated(value, 8 if named["api_key"] else 16)


def _fits(detector: str, value: str, lead: str) -> bool:
    """Whether a name of this kind, after these words, can have this value as its secret."""
    if detector == "password":
        return not value.startswith(_HOME_FOLDERS) and not _FLAG.search(lead)
    if detector == "api_key":
        return len(value) >= 6 and " " not in value
    return looks_generated(value, _SHORTEST[detector]) and not _OPENS_NOTHING.search(lead)
