from memory_api.ops.imports.items import Item, Place
from memory_api.ops.imports.order import sources_first


class CountedSources(tuple):
    looks = 0

    def __iter__(self):
        CountedSources.looks += 1
        return super().__iter__()


def item(number, *sources):
    return Item({}, Place(), None, str(number), CountedSources(map(str, sources)))


def order(items):
    return [int(entry.former_id) for entry in sources_first(items)]


def test_a_chain_given_backwards_is_turned_round_in_one_pass(monkeypatch):
    monkeypatch.setattr(CountedSources, "looks", 0)
    assert order([item(n, n + 1) for n in range(3000)]) == list(reversed(range(3000)))
    assert CountedSources.looks <= 2 * 3000


def test_each_memory_of_a_loop_comes_once_and_before_what_it_feeds():
    found = order([item(0, 1, 2), item(1, 2), item(2, 1)])
    assert sorted(found) == [0, 1, 2] and found[-1] == 0
