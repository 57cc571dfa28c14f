"""Read what a clause claims of a slot, such as a home or an employer.

A wrong link hides a true fact, and a missed one only leaves two in view. So a clause counts only
if all of it has a known shape. The shapes are English, but for a few.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from policies import slot_words as known
from policies.slot_clauses import MONTH, Clause, carried_out


@dataclass(frozen=True)
class Claim:
    """That a slot has a value, or with `holds` false that it has not. No value stands for any."""

    slot: str
    value: frozenset[str] = frozenset()
    holds: bool = True
    is_news: bool = False
    is_loose: bool = False  # "A bank" may be "Barclays", so only news tells them apart.
    is_sure: bool = True  # If not, it can be replaced but replaces nothing.
    is_plan: bool = False  # It ends when it is carried out, and replaces only another plan.
    place: str = ""

    @property
    def is_habit(self) -> bool:
        return self.slot.split()[0] in _VERBS


Claims = Iterator[Claim]
_Reader = Callable[[re.Match[str]], Claims]
_SHAPES: list[tuple[re.Pattern[str], _Reader]] = []

_WORD = r"[\w'&+#./-]+"
_CAPITAL = r"(?-i:(?!(?:I|It|This|That)\b)[^\W\da-zß-ÿ_])[\w'&.-]*"
_NAME = rf"{_CAPITAL}(?: (?:(?:de|del|da|am|upon|on|of|the|van|von|&) )?{_CAPITAL}){{0,4}}"
# A few words with none that would qualify them: not "tennis as a child", "tea or coffee".
_PLAIN = (
    r"(?!(?:and|or|but|as|when|while|because|since|until|in|on|at|for|from|with|to|by|that|which"
    rf"|not|no|it|this|these|those|them|you|your|him|her|here|there|so|very|ago)\b){_WORD}"
)
_PHRASE = rf"{_PLAIN}(?: {_PLAIN}){{0,3}}"
_PLACE = (
    r"(?:the |(?-i:central|downtown|north|south|east|west) (?=(?-i:[A-Z])))?"
    rf"(?P<place>{_NAME}(?:, {_NAME})?|{_PHRASE})(?:,? near the {_PLAIN})?"
)
_DWELLING = r"(?:an?|our|my) (?:\w+ )?(?:flat|apartment|house|studio|home|place) in "
_WITH = r"(?: with my \w+(?: and (?:my |our )?(?:\w+ )?\w+)?)?"
_INSTITUTION = r"(?: (?:hospital|clinic|school|college|university|library|bank|hotel))?"
_FIRM = rf"(?P<firm>(?:the )?{_NAME}{_INSTITUTION}|(?P<some>(?:an?|the) {_PHRASE}))"
_TITLE = rf"(?:an? |the )?(?P<title>{_PHRASE})"
_NUMBER = r"(?:about |around )?[$€£]?\d[\w.,'/ $€£-]{0,30}"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MY = r"my (?:(?P<new>new) |current )?"
_OFTEN = (
    r"(?: (?:(?:every \w+|on \w+days)(?:(?:,| and) \w+days?)*|daily|weekly|regularly|a lot"
    r"|(?:on|at) (?:the )?weekends|(?:once|twice|\w+ times) a \w+))+$"
)
_FILLER = frozenset(("a", "an", "the", "my", "our", "about", "around", "inc", "ltd", "dr"))
_PARTNER = "wife|husband|spouse|partner|girlfriend|boyfriend|fianc[eé]e?"
_PETS = "dog|cat|rabbit|hamster|parrot|horse"
_COUNTS = ("one", "two", "three", "four", "five", "six")
# Someone who is divorced is also single.
_STATUS = {"divorced": "single divorced", "widowed": "single widowed"}
_VERBS = ["am", *(forms[0] for forms in known.HABITS)]
_ONE_OF_MANY = frozenset(("part", "thing", "one", "bit", "moment", "way"))
_SAME_VERB = {"love": "like", "enjoy": "like", "own": "have", "practise": "practice"}
_GOING = {forms[2]: forms[0] for forms in known.HABITS}  # "I go running" is "I run".
_SAME_NOUN = {"boss": "manager", "gp": "doctor", "last name": "surname", "time zone": "timezone"}


def claims_of(clause: Clause) -> tuple[Claim, ...]:
    if done := carried_out(clause.text):
        planned = claims_of(Clause(done))[:1]
        return tuple(replace(each, holds=clause.holds, is_plan=True) for each in planned)
    for shape, reader in _SHAPES:
        if (found := shape.fullmatch(clause.text)) and (claims := list(reader(found))):
            if not (clause.holds or claims[0].holds):
                # "I don't hate it" is no liking, but with "any more" it ends the dislike.
                ends = clause.is_news and claims[0].slot.startswith("like ")
                return (replace(claims[0], holds=True),) if ends else ()
            is_news = clause.is_news or bool(found.groupdict().get("new"))
            return tuple(
                replace(claim, holds=claim.holds and clause.holds, is_news=is_news)
                for claim in (claims if clause.holds else claims[:1])
            )
    return ()


def _shape(*sources: str) -> Callable[[_Reader], _Reader]:
    """Shapes are tried in the order of this file. A group named `new` marks a change."""

    def register(reader: _Reader) -> _Reader:
        _SHAPES.extend((re.compile(source, re.IGNORECASE), reader) for source in sources)
        return reader

    return register


def _words(text: str | None) -> frozenset[str]:
    return frozenset(re.findall(r"\w+[+#]*", (text or "").casefold())) - _FILLER


def _whole(text: str) -> frozenset[str]:
    """For a code, of which no part stands for the rest."""
    return frozenset([re.sub(r"[\s,()-]", "", text.casefold())])


@_shape(
    rf"(?:I|we) (?:live|reside|am living|am based|have been living) in "
    rf"(?:{_DWELLING})?{_PLACE}{_WITH}"
    rf"(?: for \w+ (?:years|months))?",
    rf"{_MY}(?:home|city) is (?:in )?{_PLACE}",
    rf"(?P<who>I|we) (?P<new>moved|relocated)(?:(?P<house> house| home)| back)?(?: again)?,?"
    rf"(?: from {_NAME})? to {_PLACE}(?: from {_NAME})?{_WITH}(?: this time)?"
    r"(?P<long_ago> in \d{4}| (?:a few|\w+) years? ago)?",
    rf"(?:I|we) (?P<new>moved) (?:in ?)?to {_DWELLING}{_PLACE}{_WITH}",
    rf"(?:I|we) (?P<gone>moved (?:out of|away from)) {_PLACE}",
)
def _home(found: re.Match[str]) -> Claims:
    parts = found.groupdict()
    place = parts["place"].split(",")[0].casefold()
    place = known.PLACE_ALIASES.get(place, place)
    is_known = place in known.COUNTRY_OF or place in known.COUNTRIES or place in known.REGIONS
    # "We moved to Kanban": a team moves to all sorts of things.
    is_of_home = (parts.get("who") or "").lower() != "we" or parts["house"]
    could_be = (is_of_home or known.LIKE_A_TOWN.search(place)) and parts["place"].title() == re.sub(
        r"\b(?:de|del|da|am|upon|on|of)\b", lambda word: word[0].title(), parts["place"]
    )
    is_other = _words(place) & known.NOT_PLACES or re.search(r"\d|'s\b", place)
    if is_known or (could_be and not is_other):
        holds, is_sure = not parts.get("gone"), not parts.get("long_ago")
        yield Claim("home", frozenset([place]), holds, is_sure=is_sure, place=place)


@_shape(
    rf"I (?:work|am working|am employed) (?:at|for|by) {_FIRM}(?: as {_TITLE})?(?: in {_NAME})?",
    rf"I (?:work|am working) as {_TITLE}(?: (?:at|for) {_FIRM})?(?: in {_NAME})?",
    r"I (?P<new>(?:started|began) (?:working|work)|(?:started|got|took|have) (?:a|my) new job"
    rf"|(?:started|got|landed) a job|(?:switched|changed) jobs to work)"
    rf"(?: as {_TITLE})?(?: (?:at|for|with) {_FIRM})?",
    r"I (?P<new>started(?: a new job| a job| working)?|(?:got|took|landed) a(?: new)? job) "
    rf"at {_FIRM} as {_TITLE}",
    rf"I (?P<new>started) at (?P<firm>{_NAME}),? as {_TITLE}",
    rf"I (?P<new>retrained) as {_TITLE}",
    rf"(?:I (?P<new>moved|switched) to a new job|my new job is) (?:at|with) {_FIRM}",
    rf"I (?P<new>joined) {_FIRM} as (?P<bare>){_TITLE}",
    rf"I (?P<new>(?:got|was|been) promoted to) {_TITLE}(?: at {_FIRM})?",
    rf"I (?:am|(?P<new>became|become)) (?=an? |the )(?P<bare>){_TITLE}(?: (?:at|for) {_FIRM})?"
    rf"(?: in {_NAME})?",
    rf"{_MY}employer is {_FIRM}",
    rf"{_MY}(?:job title is|(?:job|role) is(?P<bare>)) {_TITLE}",
)
def _job(found: re.Match[str]) -> Claims:
    parts = found.groupdict()
    firm, title, is_bare = parts.get("firm"), parts.get("title"), parts.get("bare") is not None
    if title and is_bare and title.split()[-1].casefold() not in known.OCCUPATIONS:
        return
    if firm:
        yield Claim("employer", _words(firm), is_loose=bool(parts.get("some")))
    if title:
        yield Claim("title", _words(title), is_loose=is_bare)


@_shape(
    rf"I (?:quit|left|lost|resigned from) my job(?: (?:at|with) {_FIRM})?",
    rf"I (?:quit|left|resigned from|(?:was|got) (?:fired|laid off) (?:from|by)) (?P<firm>{_NAME})",
    r"I (?:retired|(?:was|got) (?:fired|laid off))",
)
def _job_lost(found: re.Match[str]) -> Claims:
    firm = found.groupdict().get("firm")
    yield Claim("employer", _words(firm), holds=False)
    if not firm:
        yield Claim("title", holds=False)


@_shape(rf"I left (?P<firm>{_NAME}) (?:for|to join) {_NAME}")
def _job_swapped(found: re.Match[str]) -> Claims:
    yield Claim("employer", _words(found["firm"]), holds=False)


@_shape(r"I am (?P<state>unemployed|retired)")
def _no_job(found: re.Match[str]) -> Claims:
    yield from (Claim(slot, _words(found["state"])) for slot in ("employer", "title"))


@_shape(
    rf"{_MY}(?:full |first )?name is (?P<name>{_NAME}|(?!not|\w+(?:ed|ing|ult|mon)\b)[a-z]+)",
    rf"I changed my name to (?P<name>{_NAME})",
)
def _name(found: re.Match[str]) -> Claims:
    yield Claim("name", _words(found["name"]), is_sure=found["name"][0].isupper())


@_shape(rf"(?:please |you can )?(?:call me|I go by|I prefer to be called) (?P<name>{_NAME})")
def _nickname(found: re.Match[str]) -> Claims:
    if not _words(found["name"]) & known.NOT_PLACES:  # "Call me Monday."
        yield Claim("nickname", _words(found["name"]))


@_shape(r"(?:I am|I turned|my age is) (?P<age>[1-9]\d)(?: years old)?")
def _age(found: re.Match[str]) -> Claims:
    yield Claim("age", _words(found["age"]))


@_shape(
    rf"my birthday is (?:on )?(?:the )?{_DAY} (?:of )?(?P<month>{MONTH})",
    rf"my birthday is (?:on )?(?P<month>{MONTH}) (?:the )?{_DAY}",
)
def _birthday(found: re.Match[str]) -> Claims:
    yield Claim("birthday", _whole(f"{int(found['day'])}{found['month']}"))


@_shape(
    r"(?:I|we) (?:am|got) (?P<status>single|married|engaged|divorced|widowed|separated)"
    rf"(?: to (?P<name>{_NAME}))?",
    rf"I am (?:dating|going out with) (?P<name>{_NAME})",
    rf"{_MY}(?:{_PARTNER})(?:'s name)? is (?:called |named )?(?P<name>{_NAME})",
)
def _partner(found: re.Match[str]) -> Claims:
    name, status = found["name"], found.groupdict().get("status", "").lower()
    if status:
        yield Claim("marital status", _words(_STATUS.get(status, status)))
    if name and not _words(name) & known.NOT_NAMES:
        yield Claim("partner", _words(name))
    elif status in ("single", "divorced"):
        yield Claim("partner", holds=False)


@_shape(rf"I (?:broke up|split up) with (?:(?P<name>{_NAME})|my (?:{_PARTNER}))")
def _parted(found: re.Match[str]) -> Claims:
    yield Claim("partner", _words(found["name"]), holds=False)


_KIND = r"(?P<kind>(?:work|home|office|personal|billing|shipping|delivery) )?"
_CONTACT = {
    "phone": (
        r"(?:(?:phone|mobile|cell|cell phone|telephone)(?: number)?|number)",
        r"[+(]?\d[\d ().-]{5,}",
    ),
    "email": (r"email(?: address)?", r"\S+@\S+"),
    "address": (r"address", r"\d+\w? [\w ,.'-]+|[\w .'-]+ \d+\w?(?:, [\w ,]+)?"),
}


@_shape(
    *(
        rf"{start}{_KIND}(?P<{slot}>{noun}) {verb} (?P<value>{value})"
        for slot, (noun, value) in _CONTACT.items()
        for start, verb in ((_MY, "(?:is|(?:has )?changed to)"), ("I changed my ", "to"))
    ),
    r"I live at (?P<kind>)(?P<address>)(?P<value>\d+\w? [\w ,.'-]+)",
)
def _contact(found: re.Match[str]) -> Claims:
    slot = next(name for name in _CONTACT if name in found.groupdict())
    kind, value = (found["kind"] or "").lower(), found["value"]
    if slot == "phone":
        value = re.sub(r"\D", "", value)[-7:]  # With or without the country's code.
    if slot == "address":
        yield Claim(kind.removeprefix("home ") + slot, _words(value))
        towns = [part for part in value.casefold().split(", ") if part in known.COUNTRY_OF]
        if towns and kind in ("", "home "):  # So that a move to another town tells on it.
            yield Claim("home", frozenset(towns[:1]), is_sure=False, place=towns[0])
    else:
        yield Claim(kind + slot, _whole(value))


@_shape(
    rf"(?:I drive|{_MY}car is) an? (?P<car>{_PHRASE})",
    rf"I (?P<new>bought|got) a new car, an? (?P<car>{_PHRASE})",
    rf"I (?P<new>traded in|replaced|swapped) my (?:car|{_NAME}) "
    rf"(?:for|with) an? (?P<car>{_PHRASE})",
)
def _car(found: re.Match[str]) -> Claims:
    text = found["car"].replace("VW", "Volkswagen")
    makes = _words(text) & known.CAR_MAKES
    if model := makes | _words(" ".join(re.findall(_CAPITAL, text))):
        yield Claim("car", model, is_loose=not makes)


@_shape(rf"(?:I|we) (?P<new>sold|got rid of|gave away) (?:my|our|the) (?P<thing>{_PHRASE})")
def _sold(found: re.Match[str]) -> Claims:
    thing = _words(found["thing"])
    yield Claim(_habit_slot("have", thing), holds=False)
    # "The Fiesta" can end only a car that has that word in its name.
    if thing == {"car"} or thing & known.CAR_MAKES or re.search(_CAPITAL, found["thing"]):
        yield Claim("car", thing - {"car"}, holds=False)


@_shape(
    r"I (?:am|became|become|went|gone|turned) (?:an? )?(?:strict |fully )?"
    r"(?P<diet>vegan|vegetarian|pesc[ae]tarian|omnivore|meat[- ]eater)",
    r"I (?:eat|started eating) (?P<diet>meat)",
)
def _diet(found: re.Match[str]) -> Claims:
    diet = re.sub(r"meat.*|omnivore", "meat", found["diet"].lower()).replace("pesce", "pesca")
    yield Claim("diet", frozenset([diet]))


@_shape(
    rf"{_MY}(?:all-time )?(?P<noun>(?:favorite|preferred) {_PHRASE}) (?:is|(?:has )?changed to) "
    rf"(?P<value>{_NAME}|{_PHRASE})",
    rf"(?P<value>{_NAME}|{_PHRASE}) is {_MY}(?P<noun>favorite {_PHRASE})",
    rf"{_MY}(?P<noun>manager|boss|landlord|dentist|doctor|gp|bank|surname|last name|home airport"
    rf"|time ?zone|(?:main|default|primary) {_PLAIN}) is (?:called )?"
    rf"(?P<value>{_NAME}(?:[/+]\w+)?)",
    rf"{_MY}(?P<noun>salary|rent|weight|height|(?:shoe|dress|shirt|ring) size|post ?code|zip code"
    rf"|(?:desk|room|extension|locker) number) (?:is|(?:has )?(?:changed|gone up|went up) to) "
    rf"(?P<value>{_NUMBER})",
    rf"{_MY}(?P<noun>phone|laptop) is an? (?P<value>(?=.*(?-i:[A-Z])){_PHRASE})",
    rf"{_MY}(?P<noun>pronouns) are (?P<value>\w+/[\w/]+)",
)
def _my(found: re.Match[str]) -> Claims:
    noun, value = found["noun"].casefold().replace("colour", "color"), found["value"]
    if _words(noun) & _ONE_OF_MANY:
        return
    # "My favourite café is closed" says how it is, and not which it is.
    if not (
        _words(value) & known.STATES or (noun in known.PEOPLE and _words(value) & known.NOT_NAMES)
    ):
        yield Claim(f"my {_SAME_NOUN.get(noun, noun)}", _words(value.replace(",", "")))


@_shape(rf"I (?:earn|make) (?P<value>{_NUMBER}?) (?:an?|per) year")
def _salary(found: re.Match[str]) -> Claims:
    yield Claim("my salary", _words(found["value"].replace(",", "")))


@_shape(
    r"I (?:usually |always |normally |mostly )?(?:(?P<how>walk|cycle|bike|drive)"
    r"|(?:take|get|catch|ride) (?:the|an?|my) (?P<by>bus|tram|train|metro|subway|tube|ferry|bike))"
    r" to (?:work|the office)"
)
def _commute(found: re.Match[str]) -> Claims:
    way = (found["how"] or found["by"]).lower().replace("bike", "cycle")
    yield Claim("way to work", _words(way), is_loose=True)


@_shape(r"I (?:am a (?:heavy )?smoker|smoke(?: cigarettes| \w+ (?:\w+ )?a day)?)")
def _smoker(_: re.Match[str]) -> Claims:
    yield Claim("smoke")


@_shape(rf"I (?P<new>quit|(?:gave|given) up) (?P<thing>{_PHRASE})")
def _given_up(found: re.Match[str]) -> Claims:
    thing = _words(found["thing"])
    for verb in ("drink", "eat", "play", "do"):
        yield Claim(_habit_slot(verb, thing), holds=False)
    if thing == {"meat"}:
        yield Claim("diet", thing, holds=False)


@_shape(rf"(?:I|we) (?P<new>switched) from (?P<thing>{_PHRASE}) to {_PHRASE}")
def _switched(found: re.Match[str]) -> Claims:
    for verb in ("use", "drink", "prefer"):
        yield Claim(_habit_slot(verb, _words(found["thing"])), holds=False)


@_shape(rf"(?:I|we) have (?P<count>[1-9]|{'|'.join(_COUNTS)}) (?:kids?|child(?:ren)?)")
def _children(found: re.Match[str]) -> Claims:
    count = found["count"].lower()
    yield Claim("children", _words(count if count.isdigit() else str(_COUNTS.index(count) + 1)))


@_shape(
    rf"(?:I|we) have an? (?P<thing>{_PLAIN}) (?:called|named) (?P<name>{_NAME})",
    rf"(?:my|our) (?P<thing>{_PETS})(?: is (?:called|named)|'s name is) (?P<name>{_NAME})",
)
def _named(found: re.Match[str]) -> Claims:
    yield Claim(_habit_slot("have", _words(found["thing"])), _words(found["name"]))


@_shape(
    rf"(?:my|our) (?P<pet>{_PETS})(?: (?P<name>{_NAME}))? "
    r"(?P<new>(?:has )?(?:died|passed away)|was put (?:down|to sleep))"
)
def _pet_died(found: re.Match[str]) -> Claims:
    yield Claim(_habit_slot("have", _words(found["pet"])), _words(found["name"]), holds=False)


@_shape(
    rf"I (?P<verb>{'|'.join(_VERBS)})"
    rf"(?P<thing>(?: {_PLAIN})??(?: (?:to|of|from|at|in|on|with))??(?: {_PLAIN}){{0,4}}?)"
    rf"(?P<often>{_OFTEN})?"
)
def _habit(found: re.Match[str]) -> Claims:
    """Each thing is a slot of its own, so a second pet or allergy replaces nothing."""
    verb, thing = found["verb"].lower(), _words(found["thing"])
    if verb == "go" and (sport := _GOING.get(" ".join(thing))):
        verb, thing = sport, frozenset()
    if verb in ("hate", "dislike"):
        yield Claim(_habit_slot("like", thing), holds=False)
    else:
        yield Claim(_habit_slot(_SAME_VERB.get(verb, verb), thing), _words(found["often"]))


def _habit_slot(verb: str, thing: frozenset[str]) -> str:
    return " ".join([verb, *sorted(thing)])
