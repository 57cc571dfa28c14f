import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retention.quotes import Quotes, Span, apply, blank, not_kept

TEXT = "I am allergic to peanuts."
AWKWARD = 'Zoë said "no\tnuts" 🥜\nsee C:\\new/list'
CHINESE = "我住在杭州西湖区而且我对花生和海鲜都严重过敏"
LONG = "long " * 40
EMAIL = "zoe@example.org"

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def redact(document, texts=(TEXT,), identifiers=(), shape="data", **options):
    return apply(document, Quotes(texts, identifiers).find(document, shape, **options))


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        (TEXT, f"Noted: {TEXT} Thanks.", "Noted: [erased] Thanks."),
        (TEXT, "so i AM\n  allergic\u00a0to peanuts, ok", "so [erased], ok"),
        (TEXT, f"_{TEXT}_ {TEXT}", "_[erased]_ [erased]"),
        ("Prefers aisle seats.", "She prefers aisle seats!", "She [erased]!"),
        ("Wohnt in der Hauptstraße", "ß WOHNT IN DER HAUPTSTRASSE ß", "ß [erased] ß"),
        ("Kırmızı bisikleti var", "KIRMIZI BİSİKLETİ VAR", "[erased]"),
        ("Goes to the same café daily", "goes to the same cafe\u0301 daily", "[erased]"),
        ("Doesn't drink any coffee", "Doesn’t drink any coffee", "[erased]"),
        ("Doesn't drink any coffee", r"{'a': 'Doesn\'t drink any coffee'}", "{'a': '[erased]'}"),
        (f"{CHINESE}。", f"他说{CHINESE[:9]}\n{CHINESE[9:]}了", "他说[erased]了"),
        ("ฉันอาศัยอยู่ที่กรุงเทพมหานคร", "ว่าฉันอาศัยอยู่ที่กรุงเทพมหานครครับ", "ว่า[erased]ครับ"),
        (TEXT, f"\ud83d {TEXT}\0", "\ud83d [erased]\0"),
        (AWKWARD, f"cut off: {json.dumps([AWKWARD])[:-1]}", 'cut off: ["[erased]"'),
        (f"{LONG}one", f"{LONG}two, long {LONG}one", f"{LONG}two, long [erased]"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_quote_is_found_however_it_is_spelt(text, before, after):
    assert redact(before, [text]) == after


@pytest.mark.parametrize(
    ("text", "run"),
    [
        ("yes", "yes, yes"),
        ("yes" + "!" * 30, "yes, yes"),
        ("yes" + " " * 30, "yes, yes"),
        ("Vegan.", "Vegan."),
        ("**Online courses:**\nTry edX.", "Many online courses are free."),
        ("花生", "花生"),
        ("I do.", "I do not know what I do"),
        ("Sees Dr. Okafor weekly.", "She sees Dr. Lee"),
        (TEXT, "I am allergic to peanutsauce"),
        (TEXT, "Naomi am allergic to peanuts."),
        (TEXT, "I am allergic to cats."),
        ("Goes daily to the caf", json.dumps(["Goes daily to the café"])),
        ("Goes daily to the cafe", "Goes daily to the café, Goes daily to the cafe\u0301"),
        ("", "anything"),
    ],
)
def test_single_words_and_parts_of_words_are_left_alone(text, run):
    assert Quotes([text], [""]).find(run) == []


@pytest.mark.parametrize(
    "sentence",
    [
        *("I am pregnant.", "I quit!", "He left.", "I did it.", "I am not okay.", "No, Paris."),
        *("Thanks, I have HIV.", "Paris is great.", "Pregnant: yes.", "I have hepatitis B."),
        *("我怀孕了。", "我有HIV。", "妊娠しています。", "임신했어요.", "Я беременна."),
        *("मैं गर्भवती हूँ।", "أنا حامل.", "Estoy embarazada."),
    ],
)
def test_each_sentence_is_a_quote_however_short(sentence):
    for text in (sentence, f"Hello! {sentence} My cat is ill.", f"Mel: {sentence}\nOK"):
        assert redact(f"Hello! {sentence} Bye", [text]) == "Hello! [erased] Bye"


@pytest.mark.parametrize(
    "said",
    [
        *("Yes, please.", "Thank you.", "Thanks, Mel!", "Hey Mel! How are you?", "Sounds good 👍"),
        *("Thank you so much for your help!", "Muchas gracias.", "Oui, s’il vous plaît."),
        *("Vielen Dank!", "Да, пожалуйста.", "非常感谢！", "好的，谢谢。", "감사합니다."),
        *("ありがとうございます。", "ขอบคุณครับ", "बहुत धन्यवाद।", "شكرا جزيلا"),
    ],
)
def test_pleasantries_are_no_quotes_whoever_says_them(said):
    texts = [said, f"Caroline: {said}", f"user: {said}", f"I am pregnant. {said}"]
    assert Quotes(texts).find(texts[:3]) == []


def test_only_the_sentences_that_are_kept_are_spared():
    old = ["Lives in Graz. Has two cats.", "Mel: I am vegan.", "Is ill. Is sad."]
    kept = ["Has two cats! Lives in Linz.", "Melanie: I am vegan."]
    assert not_kept(old, kept) == ["Lives in Graz.", "Is ill. Is sad."]


def test_an_identifier_is_found_at_any_length_but_only_whole():
    run = f"Mail {EMAIL.upper()}, not chloezoe@example.org; 请写给{EMAIL}吧"
    expected = "Mail [erased], not chloezoe@example.org; 请写给[erased]吧"
    assert redact(run, [], [EMAIL]) == expected


def test_overlapping_quotes_leave_nothing_between_them():
    texts = ["alpha beta gamma delta", "gamma delta epsilon zeta"]
    assert redact("<alpha beta gamma delta epsilon zeta>", texts) == "<[erased]>"


def test_an_identifier_sent_as_a_number_goes_and_the_arguments_stay_json():
    def nested(phone):
        return json.dumps({"phone": phone, "body": json.dumps({"phone": phone, "seats": 2})})

    assert redact(nested(2025550143), [], ["202 555 0143"]) == nested("[erased]")


def test_a_memory_that_is_itself_json_loses_its_values():
    result = json.dumps({"diet": "no peanuts", "age": 41, "note": ""})
    assert json.loads(redact(result, [result])) == {
        "diet": "[erased]",
        "age": "[erased]",
        "note": "",
    }


def messages(word, said):
    call = {"name": word, "arguments": json.dumps({word: said, "id": said})}
    use = {"type": "tool_use", "id": word, "name": word, "input": {"name": said, "type": said}}
    result = {"type": "tool_result", "tool_use_id": word, "content": [{"type": word, "text": said}]}
    return [
        {"role": word, "id": word, "name": said, "content": said},
        {"role": "assistant", "tool_calls": [{"id": word, "type": word, "function": call}]},
        {"role": "tool", "tool_call_id": word, "name": word, "content": {"id": said}},
        {"role": "assistant", "content": [use, result]},
    ]


def test_keys_ids_roles_and_paths_survive_but_data_of_the_same_names_does_not():
    def step(said):
        return {
            "messages": messages(TEXT, said),
            "patch": [{"op": TEXT, "path": TEXT, "from": TEXT, "value": {"path": said}}],
            "state": {"id": said, "name": said, "role": said, TEXT: [1, None, said]},
            "usage": {"model": TEXT},
        }

    shape = {"messages": "message", "patch": "patch", "usage": "fixed"}
    assert redact(step(TEXT), shape=shape) == step("[erased]")


def test_forcing_finds_a_short_text_only_in_the_cited_part():
    state = {"a/b": ["Yes, by my eyes", "yes"], "other": "yes"}
    assert redact(state, ["yes."], forced=True, within="/a~1b/0") == {
        "a/b": ["[erased], by my eyes", "yes"],
        "other": "yes",
    }


def test_blanking_takes_whole_strings_and_keeps_a_message_usable():
    result = {"role": "tool", "content": '{"secret": true}'}
    assert apply(result, blank(result, "message")) == {"role": "tool", "content": "[erased]"}

    document = messages("word", "some words")
    blanked = apply(document, blank(document, "message"))
    assert blanked == messages("word", "[erased]")
    assert blank(blanked, "message") == []


def test_spans_are_numbers_that_replay_whatever_the_order_of_keys():
    document = {"b": f"so {TEXT}", "a": "first"}
    spans = Quotes([TEXT]).find(document)
    assert spans == [Span(string=1, start=3, end=28)]
    replayed = apply({"a": "first", "b": f"so {TEXT}"}, json.loads(json.dumps(spans)))
    assert replayed == apply(document, spans) == {"a": "first", "b": "so [erased]"}
    assert document["b"] == f"so {TEXT}"


@pytest.mark.parametrize("span", [Span(1, 0, 1), Span(0, 0, 9), Span(0, 2, 1), Span(-1, 0, 1)])
def test_a_span_from_another_document_is_refused(span):
    with pytest.raises(ValueError, match="does not fit"):
        apply(["short"], [span])


def test_a_marker_that_completes_a_quote_is_followed_up():
    texts = ["Write to [erased] on Mondays"]
    assert redact(f"Write to {EMAIL} on Mondays!", texts, [EMAIL]) == "[erased]!"


words = st.text("abnuZéßΣ杭🥜\"\\/'", min_size=1, max_size=6)
sentences = st.lists(words, min_size=10, max_size=30).map(lambda some: f"q{' '.join(some)}q")


@seeded
@given(
    sentences,
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from([" ", "\n", " \t\r\n"]),
    st.lists(st.booleans(), max_size=4),
)
@pytest.mark.slow
def test_a_quote_goes_and_nothing_else_at_any_depth_of_escaping(text, recase, space, levels):
    def wrap(said):
        document = f'é\\ "x"\n{said}\n🥜'
        for ascii_only in levels:
            document = json.dumps({"k": [document, 1.5], text: None}, ensure_ascii=ascii_only)
        return document

    assert redact(wrap(recase(text).replace(" ", space)), [text]) == wrap("[erased]")


fragments = st.lists(
    st.sampled_from([*'ab1 n"\\[]:,é杭', "[erased]", "erased", "\\u0061", "\n"]), max_size=8
).map("".join)
documents = st.recursive(
    fragments | st.integers(0, 11),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(fragments, inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=8,
)
needles = st.lists(fragments.map(lambda text: text[:4]) | fragments, min_size=1, max_size=6)


@seeded
@given(documents, needles)
@pytest.mark.slow
def test_redacting_twice_changes_nothing_more(document, texts):
    quotes = Quotes(texts)
    once = apply(document, quotes.find(document, forced=True))
    assert quotes.find(once, forced=True) == []


def outline(value):
    if isinstance(value, dict):
        return {key: outline(item) for key, item in value.items()}
    return [outline(item) for item in value] if isinstance(value, list) else None


@seeded
@given(documents, needles)
def test_arguments_stay_json_with_the_same_keys(value, texts):
    redacted = redact(json.dumps({"a": value}), texts, forced=True)
    assert outline(json.loads(redacted)) == outline({"a": value})


def test_a_sentence_is_still_a_quote_after_one_that_was_redacted():
    quotes = Quotes(["Hello there. [erased] [erased] I am pregnant. [erased] is my doctor."])
    said = "Well. I am pregnant. Anna is my doctor."
    assert apply(said, quotes.find(said)) == "Well. [erased] Anna is my doctor."
