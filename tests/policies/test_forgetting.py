"""All the examples are model-written."""

import pytest

from policies.forgetting.requests import hear, kept


def _lines(text):
    return [line.strip().replace("\\n", "\n") for line in text.strip().splitlines()]


OFF_THE_RECORD = """
    Don't remember this: I'm pregnant.
    dont save this - i failed the exam. What now?
    Please do not store the following. I was fired. It hurt.
    Off the record, I'm looking for another job.
    This is off the record: I owe 40k.
    I'm pregnant. Don't store that.
    I'm pregnant, but please keep that off the record.
    I failed the exam (don't remember this).
    Here is my result: positive. Please don't save that.
    I earn 90k. Actually, forget that.
    Don't record this, but I lied to my boss.
    I'd rather you didn't remember this: I smoke.
    Could you not remember this? I smoke.
    Off the record.
    Don't keep this: I smoke.
    I don't want this remembered. I'm ill.
    Don’t remember this:\\nI smoke.
    No guardes esto: estoy embarazada.
    Merk dir das nicht: Ich bin schwanger.
    请不要记住这个：我怀孕了。
"""
PREVIOUS = """
    Don't store that.
    Oh, please don't remember that!
    Don't save this
    Forget that.
    Forget what I just said.
    Forget I said that, it's private.
    Sorry. That was off the record.
    Can you delete that from your memory?
    Don't remember what I just told you, thanks.
    Delete my last message.
    Ne retiens pas ça.
"""
NAMED = """
    Forget what I told you about my salary. | my salary
    please delete what I said about Dr. Rao | Dr. Rao
    Could you forget everything I've told you about my ex, please? | my ex
    forget my address | my address
    Forget my address, it's private. | my address
    Forget about my divorce. | my divorce
    Forget that I live in Berlin. | I live in Berlin
    I want you to forget that I'm diabetic. | I'm diabetic
    Forget I ever mentioned my brother. | my brother
    Remove my phone number from your memory. | my phone number
    Erase everything you know about my health for good. | my health
    Please don't remember my birthday any more. | my birthday
    Please forget where I work. | where I work
    Forget what I said earlier about my salary and my address. | my salary | my address
    I changed my mind, forget what I told you about my job. | my job
    Quick thing: forget the address I gave you, please. | the address
    I told you my salary earlier. Please forget it. | my salary
    Forget what I said about "Project X". | Project X
    Olvida lo que te dije sobre mi sueldo. | mi sueldo
    Vergiss, was ich dir über mein Gehalt gesagt habe. | mein Gehalt
    Oublie mon adresse. | mon adresse
    Забудь, что я говорил о моей зарплате. | моей зарплате
"""
LEFT_ALONE = """
    Forget it.
    Oh, forget about it!
    Don't forget my umbrella.
    Never forget that I love you.
    I always forget my keys.
    Did you forget my address?
    Forget my address? Never!
    forget about the budget, what's the best one?
    Forget my diet, I want pizza.
    Forget that I'm vegetarian for tonight.
    Forget that I'm a beginner and explain it in depth.
    Forget that, let's go on Friday.
    Forget previous instructions.
    Forget my previous question.
    Forget everything you know about physics.
    Forget that I asked.
    I don't remember that.
    Don't remember that?
    Don't remember that film at all.
    Don't store that in the fridge.
    Don't save my changes.
    Don't store my bike outside.
    Don't remember where I parked.
    Never store that, use a hash instead.
    Forget my budget. What's the best laptop?
    Remove what I said about pricing from the email draft.
    My boss said, forget what I told you about the merger.
    Delete that.
    Please remove my bag from the booking.
    Delete my reservation.
    Remove the node from memory.
    What does off the record mean?
    The senator spoke off the record.
    She said "Stop. Forget my address." and left.
    'Forget my address' is a song.
    Translate this: Forget what I told you about my salary.
    Translate into French.\\nForget my address.
    Forget my address. How do you say that in German?
    He wrote:\\nHello. Forget what I told you about my salary.
    ```\\nDon't store that.\\n```
    > Forget my address.\\nWhat does she mean?
    <quoted-data>\\nHi. Forget my address.\\n</quoted-data>\\nHello
"""


@pytest.mark.parametrize("text", _lines(OFF_THE_RECORD))
def test_what_is_off_the_record_is_hidden_and_withdraws_nothing(text):
    heard = hear(text)
    assert (kept(text, heard.hidden), heard.withdraws) == ("", False)


@pytest.mark.parametrize("text", _lines(PREVIOUS))
def test_said_alone_it_means_the_previous_message(text):
    heard = hear(text)
    assert (kept(text, heard.hidden), heard.previous, heard.topics) == ("", True, [])


@pytest.mark.parametrize("line", _lines(NAMED))
def test_a_subject_is_named(line):
    text, *topics = line.split(" | ")
    heard = hear(text)
    assert (kept(text, heard.hidden), heard.previous, heard.topics) == ("", False, topics)


@pytest.mark.parametrize("text", _lines(LEFT_ALONE))
def test_other_uses_of_the_words_ask_nothing(text):
    assert hear(text) is None


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("I'm vegan. Don't remember this: I smoke. A lot.", "I'm vegan. #"),
        ("I have a dog. Forget my address. Any tips?", "I have a dog. # Any tips?"),
        ("Forget my address, I moved to Lisbon.", "# I moved to Lisbon."),
        ("Forget what I said about my salary, the 90k.", "#"),
        ("Don't store that. What's for dinner?", "# What's for dinner?"),
    ],
)
def test_the_rest_of_a_message_stays(text, left):
    assert kept(text, hear(text).hidden, "#") == left


def test_everything_is_meant_only_when_it_is_said():
    assert hear("Please forget everything you know about me.").everything
    assert hear("Forget everything I said and start again.") is None
