"""What an erasure takes from the messages of runs, at once and for a day afterwards."""

from tests.model.quotes import MARKER, mentions, quotes_of, redacted, sentences
from tests.model.records import DAY, Guard, Run


def redact(model, erased, unswept, by_model, mention):
    """`unswept` are revisions that had gone already, whose words may still be known."""
    for run in model.live(Run):
        own = [revision for revision in erased if revision.owner == run.owner]
        # The model does not follow which of the erased memories a run has read.
        others = [r for r in (*erased, *unswept) if run.read or r.owner == run.owner]
        quotes, perhaps = quotes_of(own), quotes_of(r for r in others if r not in own)
        if mention and mention[0] == run.owner:
            quotes += [mention[1]]
        guard = Guard(quotes, perhaps, bool(run.read and others), model.now + DAY / 2)
        run.guards.append(guard)
        restatable = [s for m in run.messages if m.role == "assistant" for s in sentences(m.text)]
        for message in run.messages:
            if by_model and message.role == "user":
                if redacted(message.text, quotes) != message.text:
                    message.states.add("user's message spared by a model")
                continue
            if quotes_of(r for r in own if r.message is message):
                message.text = MARKER
                message.states.add("promoted message redacted")
            doubted = [*perhaps, *(restatable if guard.finds_restatements else ())]
            _doubt(message, doubted)  # Before a mention is taken out of one of them.
            for quote in quotes:
                _take(message, [quote], _state(quote, own))
            if any(r.message is message for r in unswept):
                message.is_certain = False
            _doubt(message, doubted)


def append(model, run, message):
    """A user who says it afresh is heard. Anyone else may be a worker that read it before."""
    run.messages.append(message)
    for guard in run.guards:
        if message.role == "user":
            if model.now < guard.until and redacted(message.text, guard.quotes) != message.text:
                message.states.add("user's late message spared")
            continue
        _doubt(message, guard.perhaps)
        if model.now < guard.until:
            _take(message, guard.quotes, "late write redacted")
        # After each half of its day, a guard may last until the sweep.
        _doubt(message, [*guard.quotes, *guard.perhaps])
        message.is_certain &= not guard.finds_restatements


def _take(message, quotes, state):
    if (text := redacted(message.text, quotes)) != message.text:
        message.text = text
        message.states.add(state)


def _doubt(message, phrases):
    message.is_certain &= not any(mentions(message.text, phrase) for phrase in phrases)


def _state(quote, erased):
    if " " not in quote:
        return "mention redacted"
    if all(quote != revision.content for revision in erased):
        return "one sentence redacted"
    return "short quote redacted" if len(quote.split()) == 2 else "quote redacted"
