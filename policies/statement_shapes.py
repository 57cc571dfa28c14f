"""English patterns that tell lasting statements (facts, preferences) from passing remarks."""

import re


def any_of(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE | flags)


_ADVERBS = (
    r"(?: (?:really|also|actually|just|still|currently|now|do|much|strongly|absolutely|definitely"
    r"|personally|both|all|very|quite|pretty|totally|severely|highly|strictly|recently|kind of))*"
)
_OFTEN = r"(?:always|never|usually|normally|generally|typically|often|rarely|mostly|only|tend to)"
_I = rf"(?:I|we){_ADVERBS}"
_I_AM = rf"(?:I'?m|I am|we're|we are){_ADVERBS}"
_I_HAVE = rf"(?:I've|we've|{_I} have){_ADVERBS}"
_WISH = rf"(?:(?:I'd|I would){_ADVERBS} (?:prefer|rather|like)|{_I} want)"
_PARTICULAR = r"(?:the|an?|to|my|this|that|these|those|both|all|it|no|not)\b"
_PAST = r"(?:last (?:year|month|\w+er|spring|fall|autumn)|(?:years?|months?) ago|in (?:19|20)\d\d)"
_NOT = r"(?:don'?t|do not|can'?t|cannot|can not|no longer|won't)"
_KIN = (
    r"(?:wife|husband|partner|spouse|fianc[eé]e?|(?:girl|boy|best )friend|son|daughter|kid|baby"
    r"|child(?:ren)?|toddler|twin|mother|mom|mum|father|dad|parent|brother|sister|sibling|family"
    r"|grand\w+|aunt|uncle|cousin|niece|nephew|roommate|dog|cat|puppy|kitten|pet|boss|manager"
    r"|doctor|dentist|team|company)s?(?:-in-law)?"
)
_ATTRIBUTE = (
    r"(?:name|nickname|surname|birthday|date of birth|dob|age|anniversary|pronouns|address|e-?mail"
    r"|(?:phone|mobile|cell|loyalty|flyer|member\w*|account|customer|employee) number|phone"
    r"|(?:user|customer|member|employee|account)[ _]?(?:id|name)|handle|time ?zone|language|tongue"
    r"|job|title|role|occupation|profession|employer|major|degree|hometown|home \w+|nationality"
    r"|size|height|weight|blood \w+|diet|allerg\w+|medication|hobby|hobbies|goal|commute|routine"
    r"|car|bike|laptop|computer|editor|shell|stack|database|codebase|office|house|apartment"
    r"|budget(?= is (?:usually|always|normally|typically))"
    r"|(?:daily|weekly|monthly|annual) \w+|(?:working|work|office) hours|membership(?: \w+)?)"
)
_CONDITION = (
    r"(?:allerg\w+|intoleran\w+|diabet\w+|asthma\w*|c(?:o)?eliac|adhd|autis\w+|dyslexi\w+|epilep\w+"
    r"|arthritis|migraines|disease|disorder|disabilit\w+|disabled|syndrome|chronic|insomnia|phobia"
    r"|blood pressure|cholesterol|pacemaker|wheelchair|fear of|bad (?:back|knee|hip)|anxiety)"
)
_TRAIT = (
    r"(?:vegetarian|vegan|pescatarian|kosher|halal|\w+[- ]free|lactose|gluten|pregnant|deaf|blind"
    r"|colou?r[- ]?blind|hard of hearing|\w+[- ]handed|married|single|divorced|widowed|engaged"
    r"|retired|sober|self-employed|unemployed|non-?binary|gay|lesbian|bisexual|trans\w*der|fluent"
    r"|muslim|jewish|christian|catholic|hindu|buddhist|sikh|atheist|(?:afraid|scared"
    r"|terrified) of|new to"
    r"|sensitive to|(?:originally )?from|based|located|living|learning|studying|training for"
    r"|majoring|working (?:as|at|for|from)|in my \w+(?:ties|0s)|\d\d(?= years? old|\W*$| and)"
    r"|on an? [\w -]+ diet|(?-i:[A-Z][a-z]+))"
)
_ORDER = (
    r"(?:answer|reply|respond|write|speak|use|call|address|refer|send|e-?mail|text|contact|book|ask"
    r"|give|show|include|keep|put|add|suggest|recommend|mention|share|schedule|run|format|cite|be"
    r"|explain|check|confirm|remind|tell|make|start|end|sign|commit|push|delete|order|avoid|cc)"
)

# Begins a subject such as "Jon and I" or "my wife and I".
WITH_SOMEONE = rf"(?:my (?:\w+ )?{_KIN}(?: (?-i:[A-Z])\w+)?|(?-i:[A-Z][a-z]+)) and "
SHARED_SUBJECT = any_of(rf"^{WITH_SOMEONE}I\b")
LEAD_IN = any_of(
    r"^(?:[-*•] +|(?:hi|hello|hey)(?: there)?\b[\s,!—–-]*|(?:and|but|also|btw|fyi|plus)\b,? +"
    r"|(?:yes|yeah|no|sure|ok|okay|oh|well|so|actually|thanks|thank you|great|alright|sorry|anyway"
    r"|of course|certainly|however|honestly|unfortunately|by the way|just so you know|for context"
    r"|in general|generally|for the record|for your information|one more thing"
    r"|additionally|personally|note)"
    r" ?[,:!—–-] *"
    r"|(?:(?:please )?note that|(?:I should|I forgot to) (?:mention|say|add)(?: that)?|by the way"
    r"|for the record|just so you know|actually|oh) (?=I\b|my\b|we\b|our\b))+"
)
# Only breaks that leave each side true alone: "but" and "unless" qualify what went before.
CLAUSE_BREAK = any_of(
    r"(?:[,;]| [-–]|—) ?(?:(?:and|so|but) )?(?=(?:can|could|would|will|do) you\b|(?:can|could) (?:I"
    r"|we)\b|what\b|how\b|any\b|is there\b|are there\b|please\b)",
    r", (?:so )?(?=(?:is|does|will|would) (?:that|this|it)\b[^,]*\?|(?:should|do) I\b[^,]*\?)",
    r",? (?:because|since) (?=I(?:'m| am| have| prefer| can't| don't)\b|my\b)",
    r", and (?=I (?:prefer|always|usually|never)\b|as I\b|I'm (?:really |very )?(?:upset|contacting"
    r"|calling|writing)\b|the [\w ]{1,40} is\b)",
    r", so (?=I\b|we\b)|; (?=I\b|my\b)",
    r",? and (?=(?:I|we)(?:'d|'ll| would| will| need| want| was| think|'m looking|'m trying"
    r"|'m wondering|'m thinking)\b|(?:the|my) [\w ]{1,25} (?:id|number|code) is\b)",
    r", (?:and|but) (?=I (?:don't|do not|can't) (?:have|remember|recall|know|seem|find)\b)",
    r",? (?:and|but) (?=(?:the|my) (?:reservation|booking|order|reason)\b)",
)
# Where a statement may start after a request or a remark that is not worth keeping itself.
AFTERTHOUGHT = any_of(r"(?:,? (?:and|but|as)|,) (?=I\b|my\b)")
QUALIFIES_WHAT_FOLLOWS = any_of(
    r"\b(?:if|when|unless|until|once|suppose|imagine|pretend|says?|said|wrote|writes?|told|thinks?"
    r"|thought|claims?|dream\w*|used to)\b"
)
SUPPOSITION = any_of(
    r"^(?:if|suppose|imagine|pretend|assume|let's say|say|what if|translate|act as)\b",
)
ASKS_TO_REMEMBER = any_of(
    r"(?:(?:can|could) you )?(?:please )?(?:remember|keep in mind|bear in mind|don'?t forget)"
    r"(?: that\b|:|,? (?=I\b|my\b|we\b|our\b))\s*\S+ \S+",
    r"for future reference\b.{8}",
)
STANDING_ORDER = any_of(
    rf"^(?:please |you (?:should|must) |I(?: want| need|'d like) you to )?"
    rf"(?:always|never|don'?t ever|do not ever) {_ORDER}\b",
    r"^(?:from now on|going forward|in (?:the )?future)\b.{8}",
    rf"^{_WISH} .*\b(?:from now on|going forward|by default|in (?:the )?future|in general|always"
    r"|(?:on|for|in) (?:all|every|future) (?!passengers|the\b|of the\b|three|four|other)\w+)\b",
    rf"^{_WISH} (?:all )?(?:your )?(?:answers|replies|responses) (?:in|to be)\b",
    r"^(?:please )?use (?:metric|imperial|celsius|fahrenheit|(?:british|american) \w+)\b",
    rf"^(?:please |I(?: want| need|'d like) you to )?(?:don'?t "
    rf"|do not )?{_ORDER}\b.*\b(?:from now on"
    r"|going forward|by default|in (?:all|every)(?: of)?(?: your)? (?:repl|answer|response)\w*)\b",
    r"^(?:please )?(?:don'?t|do not|stop) (?:send|suggest|recommend|show)(?:ing)? (?:me )?"
    r"(?!the\b|a\b|an\b|th[eo]se\b)(?:\w+ )?\w{3,}s\b",
    rf"^(?:whenever|every time|when) (?:I|you)\b[^,]+, (?:please |always |never )*{_ORDER}\b",
    r"^(?:please |you can |just )?(?:call me (?-i:[A-Z])|address me as|refer to me as)",
    r"^(?:please )?(?:don'?t|do not) (?:call|contact|text|e-?mail|schedule)\b.*"
    r" (?:before|after) \d",
    r"^(?:please )?keep (?:your|all) (?:answers|replies|responses)\b",
)
HABIT = any_of(r"\b(?:always|usually|normally|generally|typically|never|every \w+|as a rule)\b")
TASTE = any_of(
    rf"{_I}(?: {_OFTEN})? (?:prefer|like|love|enjoy|adore|hate|dislike|detest|avoid)\b ?\w",
    rf"{_I} {_NOT}{_ADVERBS} (?:like|enjoy|stand|care for) \w",
    rf"(?:I'd|I would){_ADVERBS} (?:prefer|rather)\b(?=.*\b(?:in general|always|generally)\b)",
    # A wish about a kind of thing, in the plural, is not about one booking or order.
    rf"(?:I'd|I would){_ADVERBS} (?:prefer|rather not \w+) (?!{_PARTICULAR})(?:[\w-]+ )?"
    r"[\w-]+[^\Wsu]s\W*$",
    rf"(?:I'd|I would){_ADVERBS} (?:prefer to|rather) be (?:called|contacted|addressed)\b",
    rf"{_I} never want\b|{_I} always want\b",
    rf"{_I_AM}(?: not)? (?:an? (?:\w+ )?fan of|into|passionate about|fond of)\b",
    r"(?:my|our) (?:\w+ )?(?:favou?rite|preferred|go-to|usual|preference)s?\b.* (?:is|are)\b",
    r"[\w' -]{1,40} (?:is|are|has been) my (?:all-time )?favou?rite",
)
FACT = any_of(
    rf"{_I_AM}(?: not| no longer)? (?:{_TRAIT}|{_CONDITION})\b",
    rf"(?:{_I_AM}(?: not)?|{_I_HAVE} been) an? (?!bit|little|lot|tad|few|couple|while)\w",
    rf"{_I}(?: {_NOT})? (?:live|work|study|teach|speak|own|drive|ride|play|wear|eat|drink|smoke|use"
    r"|run|manage|volunteer|practi[cs]e|collect|suffer from|belong to|go by|come from|commute"
    r"|keep (?:kosher|halal)|follow an?|identify as|code|deploy|swim|walk|climb)\b",
    rf"{_I} (?:need|require|take) (?:[\w-]+ ){{0,3}}(?:{_CONDITION}|insulin"
    r"|medication|step-free)\b",
    rf"{_I} {_NOT} (?:swim|fly|cook|lift|hear|tolerate|digest|travel|have (?:dairy"
    r"|gluten|\w*nuts))\b",
    rf"{_I} (?:travel with an?|get (?:\w+ ?sick|migraines))\b",
    rf"{_I} {_NOT} (?:have|own) (?:an? |any )?(?:{_KIN}|car|smartphone|driv\w+"
    r"(?:'s)? licen[cs]e)\b",
    r"(?:my|our) (?:company|team|employer)(?:'s)?(?: \w+)? (?:policy|requires|forbids)\b",
    r"as an? [\w -]{3,40}, I (?:always|never|usually|don't|can't|prefer|avoid)\b",
    rf"{_I} (?:grew up|was born|were born|graduated|(?:moved|relocated|emigrated) (?:to|from)"
    r"|studied|majored|retired|changed (?:jobs|careers)|got an? (?:dog|cat|puppy|kitten|new job)"
    r"|(?:quit|gave up|stopped) (?:smok|drink|eat)ing"
    r"|bought an? (?:\w+ )?(?:house|flat|car|home|place)"
    r"|got (?:married|engaged|divorced)|adopted|was diagnosed|started (?:working|a new job))\b",
    rf"{_I} (?:joined|left|switched (?:to|from)|started|became)\b.*\b{_PAST}",
    rf"{_I_AM} (?:(?:moving|relocating) to (?-i:[A-Z])|getting married|expecting a (?:baby|child))",
    rf"{_I_AM} the (?:[\w-]+ )?(?:c[a-z]o|head|founder|owner|lead|manager|director) (?:of|at)\b",
    rf"{_I} {_OFTEN} (?!need|want|have (?:the|one)|\w+ed\b|knew|understood|got|made|said|saw|took"
    r"|thought|had)\w+ \w",
    rf"{_I} (?!need|want|was|\w+ed\b)\w+ .*\b(?:every (?:\w*day|morning|night|evening|week\w*|month"
    r"|year)|daily|(?:once|twice|times) a (?:day|week|month|year)|on (?:\w+days|weekends))\b",
    rf"{_I_HAVE}(?: got| no)? (?!to\b|been\b|\w+ed\b)(?:[\w-]+ ){{0,4}}(?:{_KIN}|{_CONDITION}"
    r"|degree|phd|membership|status|car|house|garden)\b",
    rf"{_I_HAVE}(?: got)? an? (?:[\w-]+ ){{1,3}}(?:called|named) (?-i:[A-Z])",
    rf"{_I_HAVE} (?:been (?!trying|waiting|having|thinking|looking|meaning)\w+|lived"
    r"|worked|played)\b"
    r".*\b(?:years?|months|since (?:\d{4}|I was))\b",
    rf"(?:my|our) (?:[\w'-]+ ){{0,2}}{_ATTRIBUTE}(?: is| are|'s|:) \S",
    rf"(?:my|our) (?:[\w-]+ ){{0,2}}{_KIN}(?:,? (?-i:[A-Z])\w+,?)?{_ADVERBS} (?:(?:is|are)"
    rf"(?! \w+ing\b)|has(?! been| to| \w+ed\b)|lives?|works?|loves?|likes?|hates?|prefers?|uses?"
    rf"|speaks?|plays?|goes|studies|{_NOT}|doesn't|{_OFTEN}) \w",
)
LEANS_ON_CONTEXT = any_of(
    r"\b(?:prefer|like|love|enjoy|hate|use|want|do|have|take|need|keep(?! your)) (?:to \w+ )?"
    r"(?:it(?! when)|that|this|these|those|them|both|either|your|you(?! to)|how|what"
    r"|the (?:first|second|third|last|former|latter|other|same|idea|sound|way"
    r"|suggestion|\w+ one))\b",
    r"\b(?:like|love) the\b(?!.*\b(?:seat|colou?r|smell|taste|outdoors|beach|sea|mountains)s?\b)",
    r"\b(?:has|is) (?:it|that)\W*$|\b(?:within|in|at|for|on) (?:that|those|these)\b",
    r"\balready (?:provided|given|mentioned)\b|\bI(?:'m| am) (?:OK|okay|sorry|fine|done)\b",
    r"\boption\b|\b(?:the|that|this)(?: \w+)? ones?\b|\byour (?:help|suggestion"
    r"|recommendation|idea|tip)s?\b",
)
FOR_NOW = any_of(
    r"\b(?:today|tonight|tomorrow|yesterday|right now|for now|at the moment|at this (?:time|point)"
    r"|this (?:time|one|morning|afternoon|evening|week\w*|trip|case|situation|matter|issue)"
    r"|for this|instead\W*$|on hand|handy|with me|in front of me|if available"
    r"|in a (?:hurry|rush)|maybe|probably|might|I think|I guess|I believe|not sure)\b",
    r"\b(?:I'd|I would|I'll|I need|I want) (?:like|love|to|some|help)\b",
    r"\b(?:is|are) (?:\w+ )?(?:broken|down|missing|wrong|incorrect|late|sick|unwell|not working)\b",
)
ABOUT_A_TRANSACTION = any_of(
    r"\b(?:reservation|booking|refund|cancel\w*|upgrade|compensation|invoice|checkout|proceed)\b",
    r"(?<!prefer )\b(?:reservation|booking|refund|upgrade|invoice)s\b",
    r"\b(?:the|this|that|my) (?:[\w-]+ )?(?:order|ticket|request|purchase|change|charge|difference"
    r"|payment|balance|error|bug)s?\b",
    r"\bprefer (?:not )?to (?:(?:keep|pay|use|go|leave|change|switch|have)(?: with| using)?"
    r" (?:the|my|it)|stick|wait|not|keep \w+ing)\b",
    r"\bmy original\b",
)

# The signs below only sway the classifier, or spare it a sentence.
FIRST_PERSON = any_of(r"\b(?:I|im|ive|me|my|mine|myself|we|us|our)\b")
FIRST_PERSON_ELSEWHERE = any_of(
    r"\b(?:soy|tengo|estoy|mi|je|j'ai|mon|ma|ich|meine?|sono|ho|mi[ao]|sou|tenho|meu|minha|ik|mijn"
    r"|jestem|mam|я|меня|tôi|saya|أنا|मैं|मुझे)(?!\w)|我|私|僕|저는|나는"
)
# Words that no other language written in these letters uses much.
ENGLISH = any_of(r"\b(?:the|you|your|it|its|this|that|these|those|they|she|his|with|and|there)\b")
ASKS = any_of(
    r"[?？؟:：][\W_]*$|^¿|(?:吗|嗎|ですか|ますか)\W*$",
    r"^(?:(?:can|could|would|will|do|did|should|are) (?:you|I|we)|(?:is|are) there|how (?:do|can"
    r"|to|about|much|many)|any (?:ideas|tips|suggestions)|(?:what|which|who|why)(?! I\b))\b",
)
REPORTS = any_of(
    r"\b(?:says?|said|wrote|writes|told \w+|claims?|asked)[,:] (?:I|my|we)\b",
    r"\b(?:if I (?:were|was|had)|I wish I|I dream(?:t|ed)|I never (?:knew|thought|reali[sz]ed))\b",
)
REQUEST = any_of(
    r"^(?:please|let'?s|let me|(?:tell|give|show|help|find|send|get|book|write) (?:me|us|an?)"
    r"|thanks|thank you)\b",
    r"^(?:I'?m|I am|I was|I've(?: also)? been|we're)(?: \w+ly| also| just| still)? (?:looking"
    r"|trying|planning|thinking|wondering|hoping|considering|going to|calling|writing to|sorry"
    r"|glad|sure)\b",
    r"^(?:I|we)(?:'ll| plan| will(?! not| never| only)| hope| appreciate| understand| agree"
    r"| see)\b",
    r"^(?:I|we)(?:'d| would)?(?: also| just| really)? (?:need|want|like|love)(?<!I like)(?<!I love)"
    r" (?:to|help|some)\b",
)
# Its subject is something said before, or the listener.
POINTS_BACK = any_of(
    r"^(?!it(?:'s| is) (?:\w+ )?(?:important|essential|crucial|vital))"
    r"(?:it|that|this|these|those|they|he|she|you|your)\b",
    r"\b(?:them|these|those)\W*$|\b(?:these|those) (?!days|who|that|with)\w",
)
# What lasts is mostly said in the simple present. These tell of one time, a while or a wish.
NARRATES = any_of(
    r"\b(?:I|we)(?:'m| am|'re| are|(?:'ve| have)(?: \w+)? been)(?: \w+ly| also| still| just)?"
    r" (?!\w*thing|willing)\w{2,}ing\b",
    r"^(?:[^,]{1,30}, )?(?:I|we)(?: \w+ly| also| just)? (?:\w+[^e\W]ed|was|were|had|did|didn't|went"
    r"|got|made|saw|took|felt|met|thought|couldn't)\b",
    r"\b(?:last (?:night|week\w*)|the other day|(?:days?|weeks?|weekends?) ago|lately)\b",
    r"\b(?:I|we)(?: \w+ly)? (?:don't|do not) (?:want|need|wish)\b",
    r"\b(?:I|we)(?:'ll|'d| would)\b(?! (?:never|not|only|always|rather|sooner|much))",
)
STANCE = any_of(
    r"\b(?:(?<!'d )(?<!would )prefer\w*|would prefer(?= not to| \w+ing)|non-negotiable"
    r"|favou?r\w*|dislik\w+|hate|detest|despise|loathe|avoid\w*|avers\w+|refuse"
    r"|insist|opposed?|distaste|prioriti[sz]e|exclusively|strictly"
    r"|can(?:'t|not) (?:stand|bear|abide|tolerate)"
    r"|not (?:\w+ )?(?:interested|keen|willing|comfortable|a fan)|no interest"
    r"|steer clear|stay away|passion(?:ate)?|phobi\w+|deal-?breaker|a must|rather than"
    r"|whenever)\b",
    r"\bI(?:'m| am| will| would| can)? (?:only|always|never|usually|tend to|value|enjoy|find|must"
    r"|(?:do not|don't|won't|not) (?:like|enjoy|eat|buy|wear|watch|use|consider|support))\b",
)
