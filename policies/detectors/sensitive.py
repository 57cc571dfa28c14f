"""Find a person's diagnosis, religion, sexual orientation, or party or union membership.

A word counts only after words that say it of someone, so a question about diabetes does not.
"""

import re
from collections.abc import Iterator

from policies.detectors.finding import Finding
from policies.detectors.reading import Reading

_REACH = 60
_FEW_WORDS = r"(?:[\w'-]+,? ){0,3}"
_QUALIFIER = (
    r"(?:an?|not|also|still|now|both|no longer|\w+ly|very|quite|\w+ and|devout|practi[cs]ing|lapsed"
    r"|observant|proud|out|former|ex|lifelong|registered|card-carrying|committed|staunch|strict"
    r"|active|roman|greek|russian|born-again|secular|reform|conservative|liberal|type[ -]?\w+"
    r"|recovering|long-?time)"
)
_IS = (
    r"(?:^|\b(?:am|im|is|are|was|were|been|being|be|became|raised|grew up|as|converted to|identify"
    r"|soy|es|suis|est|bin|ist|sou|sono|ben|я) |'(?:m|s|re) |[:=] ?)"
    rf"(?:{_QUALIFIER}[ -]){{0,3}}"
)
_WHOSE = r"(?:my|his|her|our|their|\w+'s)"
_HAS = (
    r"(?:^(?:type[ -]?\w+ )?|[:=] ?|\b(?:ha(?:ve|s|d|ving)|got|(?:suffer|recover)\w* from|(?:liv"
    r"|struggl|deal|cop)\w+ with|battl\w+|surviv\w+|manag\w+|developed|(?:treat\w+|therapy|medic\w+"
    r"|meds|pills|positive|chemo\w*) for"
    rf"|(?:take|takes|taking|on) \w+ for|died of|{_WHOSE}|tengo|tiene|j'ai|habe|hat|tenho|ho|heb"
    rf"|у меня) {_FEW_WORDS})"
)
_BELONGS = (
    r"\b(?:members?(?:hip)? (?:of|in|with)|belongs? to|joined|i'm in|(?:am|is) in|active in|dues to"
    r"|vot(?:e|es|ed|ing)(?: for)?|(?:campaign|canvass|volunteer)\w* for|supports?|registered "
    r"(?:as|with)"
    rf"|(?:rep|steward) (?:for|of|at|with)) (?:the |an? |{_WHOSE} )?"
)
_BELONGS_TO_A = rf"{_BELONGS}(?:[\w'-]+ ){{0,2}}"
_ANYWHERE = ""

# A detector, the words before a term, and the terms. A star stands for the rest of a word.
_SIGNS = (
    (
        "diagnosis",
        _HAS,
        "cancer, tumor, tumour, leukemia, leukaemia, lymphoma, melanoma, diabetes, diabète, asthma"
        ", epilepsy, hiv, hepatitis, tuberculosis, herpes, depression, anxiety, bipolar, ptsd, ocd"
        ", adhd, autism, schizophrenia, anorexia, bulimia, dementia, alzheimer*, parkinson*, crohn*"
        ", colitis, lupus, arthritis, sclerosis, fibromyalgia, fibrosis, endometriosis, pcos, copd"
        ", hypertension, high blood pressure, heart failure, heart attack, heart condition, disease"
        ", disorder, syndrome, hypothyroid*, hyperthyroid*, psoriasis, eczema, osteoporosis"
        ", dyslexia, migraines, sleep apn*, anemia, anaemia, long covid, glaucoma, palsy"
        ", sickle cell, cáncer, krebs, depresión, dépression, диабет",
    ),
    (
        "diagnosis",
        _IS,
        "diabetic, asthmatic, epileptic, bipolar, autistic, schizophrenic, anorexic, dyslexic"
        ", celiac, coeliac, alcoholic, hiv, clinically depressed, in remission, on dialysis"
        ", on chemo*, on antidepressants, on insulin, cancer survivor, diabétic*, diabétique"
        ", diabetiker*",
    ),
    (
        "diagnosis",
        _ANYWHERE,
        "diagnosed with, diagnosed me, diagnosed as, my diagnosis, his diagnosis, her diagnosis"
        ", diagnosis:, diagnosticaron, diagnostiziert",
    ),
    (
        "religion",
        _IS,
        "muslim*, christian, christians, catholic, catholics, protestant, jewish, jew, hindu, sikh"
        ", buddhist, atheist, agnostic, mormon, jehovah's witness, evangelical, baptist, methodist"
        ", lutheran, anglican, presbyterian, pentecostal, quaker, jain, pagan, wiccan, baha'i"
        ", sunni, shia, orthodox jew*, orthodox christian, musulm*, católic*, catholique"
        ", katholisch, evangelisch, jüdisch, juif, juive, judío, judía, мусульман*",
    ),
    (
        "religion",
        rf"(?:\b(?:converted to|converting to|practi[cs]es?|practi[cs]ing|follows?|{_WHOSE}"
        r"(?: \w+ is)?) |: ?)",
        "islam, christianity, catholicism, judaism, hinduism, buddhism, sikhism, religion, church"
        ", mosque, synagogue, parish, rabbi, imam, pastor",
    ),
    (
        "religion",
        r"\b(?:go(?:es|ing)? to|attends?|pray\w* at|worships? at|observes?|keeps?|fast\w* (?:for"
        r"|during)) (?:the )?",
        "church, mosque, synagogue, sunday mass, ramadan, shabbat, sabbath",
    ),
    (
        "sexual_orientation",
        _IS,
        "gay, lesbian*, bisexu*, pansexual, asexual, homosexu*, heterosexual, queer, transgender"
        ", trans man, trans woman, lesbienne, schwul, lesbisch",
    ),
    ("sexual_orientation", _ANYWHERE, "i'm bi, i am bi, out as bi, my sexual orientation"),
    (
        "political_party",
        _IS,
        "democrat, republican, tory, libertarian, socialist, communist, lib dem, party member"
        ", labour party, labour member, labour voter, green party, conservative party",
    ),
    (
        "political_party",
        _BELONGS_TO_A,
        "democrat*, republican*, labour, labor party, tory, tories, conservative party"
        ", conservatives, green party, greens, lib dem*, libertarian*, socialist*, communist*"
        ", liberal party, gop, political party, national party, people's party, workers' party, snp"
        ", spd, cdu, afd, bjp",
    ),
    ("trade_union", _BELONGS_TO_A, "union, teamsters, unison, uaw, seiu, ig metall, ver.di"),
    (
        "trade_union",
        rf"(?:{_IS}|\b(?:{_WHOSE}|pays?|the) )(?:trade |labou?r )?",
        "union member*, union rep, union representative, union steward, shop steward, union dues",
    ),
)
# The same words in another sense.
_OTHER_SENSE = re.compile(
    r"(?:credit|european|soviet|student'?s?'?|rugby|western) union|union "
    r"(?:square|station|type|of (?:two|the sets))|great depression|(?:cancer|disease|diabetes) "
    r"(?:research|charity|awareness)|alcoholic (?:drink|beverage)|\b(?:it|that|there)"
    r"(?:'s| is| was) an? "
)
_SURNAME = re.compile(r" (?!I\b)[A-Z][a-z]")
_NAMES_TOO = ("christian", "gay", "jain", "shia", "tory")


class Sign:
    """Terms that show a sensitive trait, when they follow the words of `lead`."""

    def __init__(self, detector: str, lead: str, terms: str) -> None:
        listed = terms.split(", ")
        either = "|".join(re.escape(term).replace(r"\*", r"\w*") for term in listed)
        self.detector, self.keywords = detector, [term.rstrip("*") for term in listed]
        self._lead, self._terms = re.compile(rf"{lead}\Z"), re.compile(rf"\b(?:{either})(?!\w)")

    def find(self, reading: Reading) -> Iterator[Finding]:
        """Only the first, since one is enough to label a text."""
        text = reading.lower
        for term in self._terms.finditer(text):
            start, end = term.span()
            is_name = term[0] in _NAMES_TOO and (
                _SURNAME.match(reading.text, end) or reading.before(start).endswith("name is ")
            )
            if (
                self._lead.search(text, max(0, start - _REACH), start)
                and not is_name
                and not _OTHER_SENSE.search(text, max(0, start - 12), end + 14)
            ):
                yield Finding("sensitive", self.detector, start, end)
                return


SIGNS = [Sign(*sign) for sign in _SIGNS]
NAMES = tuple(dict.fromkeys(sign.detector for sign in SIGNS))
