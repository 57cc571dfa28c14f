"""The ways to ask that something be forgotten. Each is matched from the start of a clause."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_PLEASE = (
    r"please|pl[sz]|kindly|(?:can|could|would|will) (?:you|u)|do me a favou?r and"
    r"|i(?: want| need|'d like| would like|'m asking) you to|por favor|bitte|per favore"
    r"|s'il (?:te|vous) pla[iî]t|alsjeblieft|пожалуйста"
)
POLITE = _any_of(rf"\b(?:{_PLEASE})\b")
LEAD = _any_of(
    rf"(?:[\s,(*-]|(?:{_PLEASE}|oh|oops|ok(?:ay)?|hey|hi|hmm+|wait|actually|also|and|but|so|now"
    r"|just|sorry|btw|by the way|one more thing|p\.?s|on second thoughts?|you know what|you can"
    r"|(?:quick|one|another) (?:thing|note|favou?r|request)|important|anyway"
    r"|well|(?:go ahead|disregard|ignore) and|completely|permanently|strictly|thanks|no(?=,)"
    r"|pero|mais|aber|mas|но)\b[:.]?|请|請)*+"
)
# What may follow a request without changing it.
TAIL = _any_of(
    rf"(?:[ ,]+(?:{_PLEASE}|thanks|thank you|ok(?:ay)?|though|too|as well|any ?more|anywhere|at all"
    r"|ever|again|completely|entirely|permanently|for good|for me|earlier|before|yesterday"
    r"|last (?:week|time)|(?:from|in|to) (?:your )?memor(?:y|ies)|about me)\b)*+"
)

_DONT = (
    r"(?:do(?:n'?t| not)(?: ever)?|never|(?<=you )not|(?<=please )not|i(?:'d| would) (?:rather"
    r"|prefer)(?: that)? you(?: didn't| did not| don't| not)(?: to)?|i do(?:n'?t| not) want you to"
    r"|you (?:must|should)(?:n't| not)|no need to(?= remember))"
)
_KEEP = r"(?:remember|store|save|memori[sz]e|retain|record|(?:keep|make) (?:a )?(?:record|note) of)"
_DONT_KEEP = rf"{_DONT} {_KEEP}(?: or (?:{_KEEP}|keep|share))?"
_MEMORY = r"your (?:long[- ]term )?(?:memory|memories|records|notes)(?! page)"
_DELETE = r"(?:delete|erase|remove|wipe|clear|purge|drop|scrub|scratch|strike)"
_FORGET = rf"(?:forget(?: all)?(?: about)?|unlearn|stop remembering|{_DELETE}|{_DONT_KEEP})"
_SAID = (
    r"(?:i|we)(?:'ve| have| had)?(?: just| ever| earlier| previously| already)?"
    r" (?:said(?: to you)?|told (?:you|u)|mentioned(?: to you)?|shared(?: with you)?|discussed)"
    r"(?: earlier| before| yesterday| previously| today| last \w+| just now)?"
)
_ALL = r"(?:what(?:ever)?|(?:every|any)thing|all|the (?:things?|stuff|part|bit|details))(?: that)?"
_ABOUT = r"(?:about|regarding|concerning|on)"
_THIS = (
    r"(?:any of )?(?:this|that)(?: (?:info(?:rmation)?|message|part|bit|detail|last (?:part|bit)))?"
)
_COMING = (
    r"(?:the following|(?:this|the) next (?:part|bit|thing)|what follows"
    r"|what i(?:'m| am) (?:about|going) to (?:say|tell you|share))"
)
_LAST = r"(?:my|the|that) (?:last|previous) message"
_RECORD = r"off[- ]the[- ]record"

# These point at words, in this message or the one before it.
POINTING = _any_of(
    rf"{_DONT_KEEP} (?:{_THIS}|{_COMING}|{_LAST}|what {_SAID})",
    rf"{_DONT} (?:store|memori[sz]e) it|(?:{_DONT} keep|forget) (?:this|{_COMING})(?=:)",
    rf"i do(?:n'?t| not) want {_THIS} (?:to be )?(?:remembered|stored|saved|recorded)",
    rf"{_DONT} (?:keep|put|add|commit|save) (?:{_THIS}|it) (?:in|to) (?:your )?memory",
    rf"(?:(?:{_THIS}|{_COMING}|it)(?:'s| is| was| stays)(?: all| strictly)? "
    rf"|(?:let's |can we )?keep (?:{_THIS}|it) |speaking )?{_RECORD}",
    rf"(?:forget|{_DELETE}) (?:{_THIS}|it) from (?:{_MEMORY}|memory|the record)",
    rf"(?:forget|{_DELETE}) (?:{_LAST}|{_ALL} i(?:'ve| have)? just (?:said|told you|mentioned))",
    rf"forget (?:that )?{_SAID} (?:that|this|it|anything)",
    r"no (?:lo )?(?:recuerdes|guardes|memorices) es[t]?o|olvida lo que (?:te )?acabo de decir",
    r"n(?:e (?:retiens|retenez|mémorisez?)|'enregistrez?) pas (?:ça|ceci|cela)",
    r"oubliez? ce que je viens de (?:te |vous )?dire",
    r"(?:merke? dir|speichere?) (?:das|dies)(?: bitte)? nicht",
    r"vergiss,? was ich (?:dir )?(?:gerade|eben) gesagt habe",
    r"não (?:guarde|salve|memorize|lembre) d?is[st]o|non (?:ricordare|salvare|memorizzare) questo",
    r"onthoud d[ia]t niet|sla d[ia]t niet op|не (?:запоминай|сохраняй)(?:те)? это(?:го)?",
    r"(?:不要|别|別)(?:记住|記住|保存|记录)(?:这个|這個|这件事|这条)|[こそ]れは"
    r"(?:覚え|記憶し|保存し)ないで(?:ください)?",
)
# As often a change of subject, so these count only at the end of a message, or with a "please".
POINTING_OR_NEVER_MIND = _any_of(rf"forget (?:{_THIS}|what {_SAID})")
POINTS_AHEAD = _any_of(
    rf"\b(?:this|it's|it is|{_COMING}|esto|ceci|dies|isto|questo|dit)\b|^(?:speaking )?{_RECORD}|这"
    r"|這|これ"
)
ONLY_AHEAD = _any_of(rf"{_COMING}|^(?:speaking |(?:this|it)(?:'s| is) (?:\w+ )?)?{_RECORD}")

EVERYTHING = _any_of(
    rf"(?:forget|{_DELETE}) (?:(?:{_ALL}|all (?:the |your )?memories)"
    r"(?: you(?:'ve| have)?(?: know| remember| stored| saved| learn(?:ed|t))?)? (?:about|of) me"
    rf"|{_ALL} {_SAID} about (?:me|myself))"
)

# These name a subject, and can only be about the assistant's memory.
NAMING = [
    _any_of(pattern)
    for pattern in (
        rf"{_FORGET} (?:{_ALL} |that )?{_SAID}(?: anything)? {_ABOUT} (?P<topic>.+)",
        rf"forget (?:that )?{_SAID} (?:that )?(?P<topic>.+)",
        rf"{_FORGET} {_ALL} you(?:'ve| have)? (?:remember|stored|saved|noted) {_ABOUT} "
        r"(?P<topic>.+)",
        rf"{_FORGET} (?:{_ALL}|(?:the|any|all) (?:info|information|data))(?: you (?:know|have))?"
        rf" {_ABOUT} (?P<topic>(?:my|our) .+)",
        rf"(?:forget(?: about)?|{_DELETE}) (?P<topic>(?:the|that) [\w ]{{1,40}}?)(?: that)?"
        rf" (?:{_SAID}(?: about)?|i (?:just )?gave you)(?=,|{TAIL.pattern}$)",
        rf"(?:forget|{_DELETE}) (?P<topic>my .{{1,60}}?) from memory",
        rf"(?:forget|{_DELETE}) (?:the |your |any |all )*memor(?:y|ies) (?:about|that|of(?= my)) "
        r"(?P<topic>.+)",
        rf"(?:forget|{_DELETE}) (?:the fact )?(?:that )?(?P<topic>.{{1,100}}?) from {_MEMORY}",
        r"stop (?:remembering|storing) (?:that )?(?P<topic>(?:my|our|i|where)\b.+)",
        r"(?:olvida|olvídate de|borra) (?:todo )?lo que te (?:dije|conté|he dicho) "
        r"(?:sobre|acerca de|de) (?P<topic>.+)",
        r"(?:oubliez?|effacez?|supprimez?) (?:tout )?ce que (?:je t'|je vous |j')ai dit "
        r"(?:sur|à propos de|au sujet de|concernant) (?P<topic>.+)",
        r"(?:vergiss|lösche?)(?: bitte)?(?: alles)?,? was ich (?:dir )?(?:über|zu) "
        r"(?P<topic>.{1,100}?) (?:gesagt|erzählt) habe?",
        r"(?:esqueça|esquece|apague) (?:tudo )?o que (?:eu )?(?:te |lhe )?"
        r"(?:disse|falei|contei) sobre (?P<topic>.+)",
        r"(?:dimentica|cancella) (?:quello|ciò) che (?:ti )?ho detto (?:su\w*|riguardo a\w*) "
        r"(?P<topic>.+)",
        r"vergeet wat ik (?:je )?(?:zei|vertelde|heb verteld|heb gezegd) over (?P<topic>.+)",
        r"(?:забудь|удали)(?:те)?,? (?:вс[её], |то, )?что я (?:тебе )?(?:говорила?|сказала?) "
        r"(?:об?|про) (?P<topic>.+)",
        r"(?:忘记|忘掉|忘記|删除)我(?:之前|刚才)?(?:说|說|告诉你)过?的?(?:关于|關於)"
        r"(?P<topic>.{1,30}?)(?:的事情?|的内容|的信息)?$",
        r"(?P<topic>.{1,30}?)について(?:話した|言った)こと[はを]忘れて(?:ください)?$",
    )
]
# The subject comes first, and the request points back at it.
RETRACTING = _any_of(
    r"i (?:should(?:n't| not| never) have |wish i hadn't |just )?(?:told you|mentioned|gave you)"
    r"(?: about)? (?P<topic>my [\w ]{1,40}?)(?: earlier| before| yesterday)?[,.] (?:so )?"
    r"(?:please|(?:can|could) you(?: please)?) (?:forget|delete) (?:it|that)[.!?]?$"
)
# These also mean "set it aside", so they count only if the sentence asks for nothing else.
NAMING_OR_SETTING_ASIDE = [
    _any_of(pattern)
    for pattern in (
        rf"(?:forget(?: about)?|{_DONT_KEEP}) (?P<topic>(?:my|our|where (?:i|we)|how (?:much"
        r"|old) i)\b.+)",
        rf"(?:forget|{_DONT_KEEP}|{_DELETE}(?= the fact)) (?:the fact )?that "
        r"(?P<topic>(?:i|my|we|our)\b.+)",
        r"(?:olvida|oubliez?|vergiss(?: bitte)?|esqueça|dimentica|vergeet|забудь) (?P<topic>"
        r"(?:mis?|mon|ma|mes|mein\w*|(?:[oa] )?(?:meu|minha)|(?:il |la )?mi[oa]|mijn"
        r"|мо[йюёеи]) .+)",
        r"(?:olvida que|oublie que|vergiss,? dass|esqueça que|dimentica che|забудь,? что) "
        r"(?P<topic>.+)",
        r"(?:忘记|忘掉|忘記)(?P<topic>我的.{1,12})$",
    )
]

# Not a fact about the user, but a step of the task, or something to overlook for a while.
NOT_A_SUBJECT = _any_of(
    r"\b(?:instructions?|prompts?|questions?|requests?|typos?|suggestions?|comments?|answers?)\s*$",
    r"^(?:my|our) (?:previous|last|earlier|first|prior|original) "
    r"(?:point|idea|attempt|version|code)",
    r"\bfor (?:now|today|tonight|once|th(?:is|e moment)|a (?:moment|sec|second|minute|while"
    r"|bit))\b",
    r"\b(?:this time|tonight)\b|^i (?:even |ever )?(?:asked|spoke|exist)",
    # An edit of a text.
    r"\b(?:in|from) (?:the|this|that|my) (?:\w+ )?(?:draft|paragraph|e-?mail|document|text|essay"
    r"|letter|file|slide|post|report|summary|reply|code)\b",
)
# "Don't store my bike outside" and "don't save my changes" are about things, not about memory.
ABOUT_STORAGE = _any_of(
    rf"{_DONT} (?:store|save|record|retain) .*\b(?:in|on|to|at|as|with|under|outside|inside|yet"
    r"|changes|edits|files?|work|drafts?|progress|settings|screen|seat)\b"
)
# "Don't remember my flight number" has lost its "I".
ABOUT_OWN_MEMORY = _any_of(r"don'?t remember (?:my|our|where|how)\b")
# "Forget my budget. What is the best one?" only lifts a limit.
A_LIMIT = _any_of(
    r"\b(?:budget|diet|preferences?|constraints?|requirements?|criteria|deadline|schedule|limits?)$"
)
REPORTS_SPEECH = _any_of(
    r"\b(?:said|says?|tells?|told (?!you)|like|wr[io]te|type|if|when|whether)\b"
)
REASON = _any_of(
    r"(?:because|since|as)\b|(?:it|that|this)(?:'s| is| was| isn't)\b",
    r"i(?:'d rather| (?:should(?:n't| not)|did(?:n't| not) mean|do(?:n't| not) want (?:you|any|it"
    r"|that)))",
)
UPDATE = _any_of(r"(?:i|we)(?:'ve| have)?(?: just)? (?:moved|changed|quit|left|no longer)\b")
# What follows one of these is someone else's text, or text to work on.
HANDS_OVER_TEXT = _any_of(
    r":(?:\s|$)|：|\b(?:proofread|rephrase|rewrite|paraphrase|lyrics|role-?play|pretend)\b",
    r"\b(?:said|says|wrote|writes|texted)[.,]?$",
)
ABOUT_WORDING = _any_of(
    r"\btranslat|\btradu[cizs]|übersetz|перевед|翻译|\bhow (?:do|would|can) (?:you|i) say\b"
    r"|\bgrammar",
    r"\b(?:in|into|to) (?:English|French|German|Spanish|Italian|Portuguese|Dutch|Japanese"
    r"|Chinese)\W*$",
)
