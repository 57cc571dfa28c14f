"""How people state what they later name in one word: "I earn 90k" is "my salary"."""

import re

# Stands before an application's note, which calls the user by name or not at all.
NOTE = "§"
_I = rf"(?:\b(?:i|we)(?:'m|'ve|'re| am| are| have)?|{NOTE}(?:(?:the )?[\w-]+(?: is)?)?|^)"
_DOES = rf"{_I} ?(?:(?:\w+ly|now|still|also|just|only|used to) )*"
_MY = (
    rf"(?:\b(?:my|our)|^|{NOTE}(?:[\w ]+'s)?) ?"
    r"(?:(?:new|old|current|previous|home|own|full|annual|base) )*"
)
_MY_OWN = rf"(?:{_MY}|\b(?:my|our) \w+ )"
_STREET = r"(?:street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd|way|place|court|square|close)"
_AT_A_STREET = (
    rf"{_DOES}(?:liv\w+|moved|resides?|stay\w*) (?:at|on|in|to) .*"
    rf"(?:\b\d+\w?,? (?:\w+ ){{0,3}}{_STREET}\b|\w (?:street|road|avenue|lane)\b|stra(?:ss|ß)e)"
    rf"|{_DOES}(?:liv\w+|resides?) at\b|{_MY}(?:street |postal |mailing )?address\b|{_MY}"
    r"(?:zip|post) ?code"
)

_WAYS = {
    "salary income pay wage wages earn earnings compensation paycheck make": (
        rf"{_MY_OWN}(?:salary|income|wages?|earnings|compensation|paycheck)\b|{_MY}pay (?!off)"
        rf"|{_DOES}(?:earn\w*|mak(?:e|es|ing)|made|(?:gets? |got )?paid(?= .*\b(?:year|month|hour))"
        r"|takes? home) (?:[a-z]+ ){0,2}(?:[$€£]|\d[\d.,]*\s*"
        r"(?:k\b|[$€£]|dollars|euros|pounds|grand|thousand|a |an |per )|six figures)|\b(?:a"
        r"|my) (?:pay )?(?:raise|rise) (?:to|of)\b|\bpays me\b"
    ),
    "address": _AT_A_STREET,
    "live location city whereabouts": (
        rf"{_AT_A_STREET}|{_DOES}(?:liv(?:e|es|ing) (?:in|near)|(?:moved|moving|relocated)"
        r"(?: house| home| back| again)*,? to|based in)\b"
    ),
    "phone mobile cell telephone": (
        rf"{_MY}(?:(?:(?:tele|cell )?phone|mobile|cell)(?: number|:| is [+(\d])|number is)"
        r"|\b(?:call|reach|text) me (?:at|on) [+(\d]"
    ),
    "email mail": rf"{_MY_OWN}e-?mail(?: address|:| is)|\bme at \S+@",
    "age old": rf"{_MY}age(?: is|:)|{_DOES}(?:turn\w+ )?\d\d(?: years? old|\W*$|,| and)|{_DOES}"
    r"(?:was )?born in \d",
    "birthday birth birthdate": rf"{_MY}(?:birthday|date of birth)|{_DOES}(?:was )?born "
    r"(?:on|in \d)",
    "name": rf"{_MY}(?:first |last )?(?:sur)?name(?: is|'s|:)|\bcall me [a-z]+\W*$|\bi"
    r"(?:'m| am) called\b",
    "job work employer occupation profession career workplace": (
        rf"{_MY}(?:job|employer|occupation|profession|career|workplace)\b"
        rf"|{_DOES}(?:work(?:s|ed|ing)?|employed) (?:at|for|as|by|in)\b"
    ),
    "weight weigh": rf"{_MY}weight\b|{_DOES}weighs?\b",
    "debt debts owe": rf"{_MY_OWN}(?:debts?|loans?)\b|{_DOES}(?:owes?|in debt)\b",
    "diet": rf"{_MY}diet\b|{_DOES}(?:an? )?(?:vegan|vegetarian|pescatarian|on an? .*diet"
    r"|don't eat)\b",
    "medication medications medicine meds": rf"{_MY}(?:medic\w+|meds|pills)\b"
    rf"|{_DOES}tak\w+ .*\d ?mg\b",
}
# Words for the same thing or person.
_SYNONYMS = (
    "mother mom mum mama",
    "father dad papa",
    "kids kid children child son daughter sons daughters twins",
    "partner spouse wife husband girlfriend boyfriend",
    "pet pets dog cat puppy kitten",
    "pregnancy pregnant",
    "allergy allergies allergic",
)
_BROADER = {"kids", "children", "child", "partner", "spouse", "pet", "pets"}
# The detectors that find what a word stands for.
DETECTED = {
    **dict.fromkeys(
        ("health", "medical", "diagnosis", "illness", "condition", "conditions"), "diagnosis"
    ),
    **dict.fromkeys(("religion", "faith", "religious"), "religion"),
    **dict.fromkeys(("sexuality", "orientation", "sexual"), "sexual_orientation"),
    **dict.fromkeys(("politics", "political"), "political_party"),
}
STATED_AS = {word: re.compile(way) for words, way in _WAYS.items() for word in words.split()}
ALSO_CALLED = {
    word: words
    for words in map(str.split, _SYNONYMS)
    for word in words
    if word in _BROADER or not _BROADER.intersection(words)
}
# These add nothing to a subject. The possessives are those of the languages in `phrases`.
FILLER = re.compile(
    r"\b(?:current|new|old(?= \w{2})|exact|real|full|personal|details?|info(?:rmation)?|stuff"
    r"|things?|much|number|date(?= of)|issues?|problems?|situation|history|beliefs|views|home"
    r"(?= address)|(?<=mail )address|mis?|mon|ma|mes|mein\w*|meu|minha|mi[oa]|mijn|мо\w{1,2}|el|la"
    r"|le|il|o)\b|我的|私の"
)
OF_THE_USER = re.compile(r"(?:my|our|i|we|where|how)\b")
SAYS_OF_SELF = re.compile(
    r"\b(?:i|we)(?:'m|'ve|'re| am| are| was| have| had| \w+ed)\b|\bi (?:earn|live|work)"
)
ASKS = re.compile(
    r"(?:please )?(?:what|how|which|any|tell|give|show|find|list|write|explain|suggest|recommend)\b"
)
OTHER_PEOPLE = re.compile(
    r"\b(?:he|she|his|her|their|friend|colleague|coworker|boss|neighbou?r|sister|brother|mother|mom"
    r"|mum|father|dad|parents|wife|husband|partner|girlfriend|boyfriend|son|daughter|aunt|uncle"
    r"|cousin)s?\b"
)
CARRIES_ON = re.compile(r"(?:he|she|it|they|his|her|its|their|that)\b")
