from uuid import UUID

import pytest

from retention.cascade import Event, Node, Plan, plan


def node(node_type, number):
    return Node(node_type, UUID(int=number % 2), number)


class Edges:
    def __init__(self, *pairs):
        self.pairs = pairs

    def made_from(self, sources):
        return [pair for pair in self.pairs if pair[0] in sources]


MEMORY, DERIVED, FURTHER = (node("memory", number) for number in (1, 2, 3))
SUMMARY, CACHE, CONTEXT = node("summary", 4), node("cache", 5), node("context", 6)
RUN, CHILD = node("run", 7), node("run", 8)
COPIES = {SUMMARY, CACHE, CONTEXT}


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (Event.ERASED, Plan(destroy={MEMORY, DERIVED, *COPIES}, redact={RUN})),
        (Event.CORRECTED, Plan(destroy=COPIES, review={DERIVED})),
        (Event.EXPIRED, Plan(destroy={MEMORY, DERIVED, *COPIES})),
    ],
)
def test_what_befalls_a_memory_reaches_what_was_made_from_it(event, expected):
    lineage = Edges(*((MEMORY, target) for target in (DERIVED, RUN, *COPIES)), (FURTHER, MEMORY))
    assert plan(lineage, event, [MEMORY]) == expected


@pytest.mark.parametrize(
    ("event", "destroyed"),
    [(Event.ERASED, {RUN, CHILD, CONTEXT, MEMORY, SUMMARY}), (Event.EXPIRED, {RUN, CONTEXT})],
)
def test_what_a_run_promoted_goes_with_its_erasure_but_outlives_its_expiry(event, destroyed):
    lineage = Edges((RUN, CHILD), (RUN, CONTEXT), (RUN, MEMORY), (MEMORY, SUMMARY), (MEMORY, RUN))
    assert plan(lineage, event, [RUN]) == Plan(destroy=destroyed)


def test_a_correction_reaches_past_a_dropped_summary():
    lineage = Edges((MEMORY, SUMMARY), (SUMMARY, DERIVED), (DERIVED, CACHE))
    assert plan(lineage, Event.CORRECTED, [MEMORY]) == Plan({SUMMARY, CACHE}, {DERIVED})


def test_a_run_that_read_an_erased_memory_does_not_pass_the_erasure_on():
    lineage = Edges((MEMORY, RUN), (RUN, DERIVED))
    assert plan(lineage, Event.ERASED, [MEMORY]) == Plan(destroy={MEMORY}, redact={RUN})


def test_a_cycle_ends_and_spares_a_corrected_root():
    lineage = Edges((MEMORY, DERIVED), (DERIVED, MEMORY))
    assert plan(lineage, Event.CORRECTED, [MEMORY]) == Plan(review={DERIVED})
    assert plan(lineage, Event.ERASED, [MEMORY]) == Plan(destroy={MEMORY, DERIVED})


def test_a_subject_leads_to_the_memories_about_them():
    person = node("owner", 0)
    assert plan(Edges((person, MEMORY)), Event.ERASED, [person]) == Plan(destroy={MEMORY})


def test_a_chain_deeper_than_the_call_stack_is_walked_to_its_end():
    chain = [node("memory", number) for number in range(1100)]

    class Chain:
        def made_from(self, sources):
            return [(s, chain[s.id + 1]) for s in sources if s != chain[-1]]

    assert plan(Chain(), Event.ERASED, chain[:1]).destroy == set(chain)
