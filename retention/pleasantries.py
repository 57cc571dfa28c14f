"""Tell the sentences that anyone says to anyone, such as thanks, from those that say something.

A word is listed only if it tells nothing about a person in any of the languages here.
"""

import re
import unicodedata

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~¡¿«»\u2010-\u2027\u3001-\u3011،؟।！，？]+")


def _plain(text: str) -> str:
    """Without accents, apostrophes or emoji."""
    letters = unicodedata.normalize("NFKD", re.sub("['’]", "", text))
    if letters.isascii():
        return letters.replace("^", "").replace("`", "")  # The only symbols of those kinds.
    return "".join(
        char
        for char in letters
        if unicodedata.category(char) not in ("So", "Sk", "Cf")
        and not ("\u0300" <= char <= "\u036f" or char == "\ufe0f")
    )


def _listed(phrases: str) -> set[tuple[str, ...]]:
    return {tuple(_WORD.findall(_plain(phrase.casefold()))) for phrase in phrases.split(",")}


# A name may follow these at once: "Hey Mel".
_GREETINGS = _listed("""
    hi, hello, hey, hiya, dear, bye, goodbye, thanks, thank you, thx, cheers, sorry, congrats,
    congratulations, welcome, wow, yeah, good morning, good afternoon, good evening, good night,
    hola, adiós, gracias, buenos días, buenas tardes, buenas noches, bonjour, bonsoir, salut, merci,
    au revoir, hallo, danke, dank, tschüss, guten morgen, guten tag, guten abend, gute nacht, ciao,
    grazie, buongiorno, buonasera, olá, oi, obrigado, obrigada, tchau, bom dia, boa tarde,
    boa noite, bedankt, goedemorgen, hej, tack, takk, tak, kiitos, cześć, dziękuję, dzięki,
    dzień dobry, děkuji, merhaba, teşekkürler, teşekkür ederim, terima kasih, cảm ơn, xin chào,
    привет, здравствуйте, спасибо, дякую, привіт, добрый день, доброе утро, добрый вечер,
    ευχαριστώ, γεια, شكرا, شكراً, مرحبا, שלום, תודה, नमस्ते, धन्यवाद, शुक्रिया
""")
_COURTESIES = _GREETINGS | _listed("""
    yes, yeah, yep, yup, no, nope, ok, okay, alright, all right, right, sure, please, of course,
    certainly, absolutely, definitely, exactly, totally, indeed, agree, agreed, true, correct,
    understood, i understand, i see, i know, noted, got it, will do, go ahead, proceed, makes sense,
    oh, ah, aw, aww, haha, lol, hmm, whoa, woah, yay, good, great, fine, nice, cool, awesome,
    amazing, wonderful, fantastic, excellent, perfect, lovely, glad, appreciate, appreciated,
    apologies, apologize, excuse me, pardon, no problem, no worries, not at all, my pleasure,
    anytime, any time, me too, you too, same here, likewise, take care, see you, see ya, talk soon,
    talk to you, chat soon, catch you, good luck, best of luck, best wishes, best regards,
    kind regards, well done, good job, great job, nice work, great work, way to go, keep it up,
    keep up the good work, keep up the great work, keep going, have fun, how are you, how about you,
    what about you, how's it going, how have you been, how've you been, what's up, what's new,
    long time no see, let me know, keep me posted, can't wait, means a lot, happy to help,
    can i help, may i help, can i assist, one moment, that's all, how're you, what do you think,
    i get it, i bet,
    couldn't agree more, you got this, you rock, here for you, take a look, check it out, helpful,
    hope this helps, long time no talk, long time no chat, talk later, keep you posted, woohoo,
    fingers crossed, great time, nice job, anything else,
    sí, por favor, de nada, vale, claro, de acuerdo, muy bien, perfecto, lo siento, hasta luego,
    qué tal, cómo estás, oui, non, s'il vous plaît, s'il te plaît, de rien, d'accord, bien sûr,
    très bien, à bientôt, ça va, bonne journée, bonne nuit, ja, nein, bitte, gern geschehen, gerne,
    alles klar, kein problem, sehr gut, auf wiedersehen, bis bald, wie geht's, per favore, prego,
    va bene, sim, não, tudo bem, até logo, nee, graag, alsjeblieft, tot ziens, nie, proszę,
    do widzenia, evet, hayır, lütfen, tamam, sama sama, да, нет, пожалуйста, хорошо, конечно,
    до свидания, не за что, как дела, так, будь ласка, ναι, παρακαλώ, نعم, لا, من فضلك,
    السلام عليكم, مع السلامة, صباح الخير, כן, לא, בבקשה, हाँ, हां, नहीं, कृपया, ठीक है
""")
# These join courtesies, and say next to nothing without one.
_FILLERS = _listed("""
    i, i'm, i'll, me, we, you, you're, your, it, it's, that, that's, this, there, a, an, the, am,
    is, are, was, be, been, do, did, does, will, would, can, have, has, and, but, so, too, for, to,
    with, all, very, much, really, such, just, well, again, a lot, a bunch, many, then, now, soon,
    later, today, as always, everything, what, how, sounds, looks, hear, meet, hope, doing,
    day, one, idea, news, thing, help, support, sharing, asking, kind words, letting me know,
    from, always, could, i'd, let's, here's, why, for example,
    muchas, muchísimas, mil, beaucoup, vielen, schön, sehr, mille, tante, muito, je, u, wel,
    så, mycket, bardzo, çok, banyak, bạn, nhiều, большое, вам, тебе, дуже, πολύ, جزيلا, جزيلاً, لك,
    רבה, बहुत, आपका, जी
""")
_KNOWN = _COURTESIES | _FILLERS
_LONGEST = max(map(len, _KNOWN))
_ANSWERS = _listed("yes, no")

_UNSPACED_COURTESIES = """
    谢谢 謝謝 多谢 多謝 感谢 感謝 非常 十分 你 您 大家 的帮助 的幫助 好的 好 是的 对 對 请 請 不客气
    不客氣 不用谢 没问题 沒問題 没关系 沒關係 对不起 對不起 不好意思 再见 再見 早上 晚上 晚安 明白
    知道 收到 可以 当然 麻烦 辛苦 太 了 啊 吗 嗎 呀 嗯
    ありがとう どうも 本当に ございます ございました はい いいえ お願い おねがい します いたします
    よろしく こんにちは こんばんは おはよう おやすみ なさい さようなら すみません ごめん
    どういたしまして わかりました 分かりました 了解 承知 しました お疲れ様 です でした そう ね
    감사합니다 감사해요 고맙습니다 고마워요 고마워 안녕하세요 안녕히 가세요 계세요 안녕 네 예 아니요
    정말 부탁합니다 부탁드립니다 부탁해요 알겠습니다 죄송합니다 괜찮아요 좋아요 천만에요
    ขอบคุณ สวัสดี ขอโทษ ไม่เป็นไร ใช่ โอเค มาก ครับ ค่ะ คะ นะ
"""
_UNSPACED = re.compile(
    "|".join(sorted(_plain(_UNSPACED_COURTESIES).split(), key=len, reverse=True))
)


def is_pleasantry(sentence: str) -> bool:
    """Whether it is all courtesies, with at most the name of the person who is addressed."""
    known = _known_phrases(sentence)
    return known is not None and not _COURTESIES.isdisjoint(known)


def is_filler(sentence: str) -> bool:
    """Whether its words are so common that any longer sentence may hold them, as "I do" is."""
    known = _known_phrases(sentence)
    return known is not None and _COURTESIES.isdisjoint(known)


def _known_phrases(sentence: str) -> list[tuple[str, ...]] | None:
    """None if the sentence has any other word than a name in its place."""
    if len(sentence) > 200:
        return None
    text = _plain(sentence)
    words = list(_WORD.finditer(text))
    folded = [word[0].casefold() for word in words]
    known: list[tuple[str, ...]] = []
    has_name, at = False, 0
    while at < len(words):
        phrases = (tuple(folded[at : at + size]) for size in range(_LONGEST, 0, -1))
        phrase = next((each for each in phrases if each in _KNOWN), None)
        if phrase:
            known.append(phrase)
        elif not _UNSPACED.sub("", folded[at]):
            known.append(("thanks",))
        elif has_name or not _is_address(text, words[at], known):
            return None
        else:
            has_name = True
        at += len(phrase or "1")
    # "No, Paris" is an answer.
    return None if has_name and _COURTESIES.isdisjoint({*known} - _ANSWERS) else known


def _is_address(text: str, word: re.Match[str], before: list[tuple[str, ...]]) -> bool:
    following = text[word.end() :].strip()
    is_set_off = (not before or text[: word.start()].rstrip().endswith(",")) and not (
        following[:1].isalnum()
    )
    return word[0].istitle() and (is_set_off or (bool(before) and before[-1] in _GREETINGS))
