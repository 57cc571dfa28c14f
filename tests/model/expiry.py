"""When each record expires, worked out afresh from the rules and its whole lineage."""

from math import inf

from tests.model.records import Copy, Revision, Run


def settle(model):
    live = [record for record in model.records if record.live]
    for record in live:
        record.expires = _deadline(model, record)
    while sooner := [(r, at) for r in live if (at := _inherited_expiry(model, r)) < r.expires]:
        for record, at in sooner:
            record.expires = at
    due = [record for record in live if record.expires <= model.now]
    for record in due:
        model.note("expired")
        model.note("expired this instant", record.expires == model.now)
        model.note("expired with a source", _deadline(model, record) > model.now)
    model.end(due)
    if model.is_outlived(due):
        model.note("outlived a source")
        model.awaits_a_sweep = True


def had_it_stayed(model, revision):
    """When an old revision would have expired as the current one, by itself."""
    facts = {"owners": revision.owner, "kinds": revision.kind}
    facts["sensitivities"] = revision.memory.labels.sensitivity
    return _earliest(model, {"memory"}, facts, revision.since, revision.asked)


def _inherited_expiry(model, record):
    above = []
    if isinstance(record, Revision):
        above.append(record.memory.current)
        record = record.memory.ruled if record is record.memory.current else record
    elif isinstance(record, Copy) and record.run:
        above.append(record.run)
    if not (isinstance(record, Revision) and record.is_a_persons):
        above += [source.memory.current for source in _up_to_persons(model, record)]
    return min([_lasting_expiry(model, record), *(r.expires for r in above if r.live)])


def _up_to_persons(model, record):
    for source in record.sources:
        yield source
        if not (source.live and source.is_a_persons):
            yield from _up_to_persons(model, source)


def _lasting_expiry(model, record):
    """What it inherits, but for the time that a source is given to be reviewed."""
    above = {source.memory for source in record.lineage if source.memory.live}
    ends = [min(_own_expiry(model, m), _lasting_expiry(model, m.ruled)) for m in above]
    return min(ends, default=inf)


def _own_expiry(model, memory):
    lapses = memory.ruled.waits and not memory.ruled.awaits_a_person
    return memory.current.asked if lapses else _deadline(model, memory.current)


def _deadline(model, record):
    if isinstance(record, Revision) and record is record.memory.current:
        record = record.memory.ruled
    asked, since, facts = record.asked, record.since, {"owners": record.owner}
    if isinstance(record, Run):
        types = {"run", "finished_run"} if record.finished else {"run"}
    elif isinstance(record, Copy):
        types = {record.type}
    else:
        facts |= {"kinds": record.kind, "sensitivities": record.labels.sensitivity}
        types = {"memory"}
        if record.awaits_a_person:
            model.note("awaits a person")
        elif record.waits and record is record.memory.current and record.withdrawn_with:
            types = set()
        elif record.waits:
            types, since = {"pending"}, record.waiting_since
        elif record is not record.memory.current:
            types, since, asked = {"old_revision"}, record.active_until, inf
    return _earliest(model, types, facts, since, asked)


def _earliest(model, types, facts, since, asked):
    matching = [
        since + rule["max_age"]
        for rule in model.rules
        if types & {*rule["records"]}
        and all(facts[name] in rule[name] for name in rule.keys() & facts.keys())
    ]
    return min([asked, *matching])
