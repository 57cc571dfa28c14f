import pytest

from memsteward.copies import cache as caching

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("store", ["redis", "memcached"], indirect=True),
]
QUESTION = "user:alice/Où est-ce qu'elle s'assoit ?\r\n" * 20


def entries(store):
    return [key for key in store.copies._keys() if ":entry:" in key] + (
        store.raw.keys("*:entry:*") if hasattr(store.raw, "keys") else []
    )


def test_an_entry_goes_with_any_of_its_sources(admin, client, store, follower, remember):
    cache, bees, jazz = store.copies, remember("Keeps bees."), remember("Likes jazz.")
    assert cache.put(client, QUESTION, {"answer": ["é", 1]}, sources=[bees, jazz.id])
    assert cache.put(client, "music", "Jazz.", sources=[jazz])
    follower(store).catch_up()
    assert (cache.get(QUESTION), len(entries(store))) == ({"answer": ["é", 1]}, 2)
    admin.erase(memory_ids=[bees.id])
    follower(store).catch_up()
    assert len(entries(store)) == 1
    assert (cache.get(QUESTION, "miss"), cache.get("music")) == ("miss", "Jazz.")
    cache.discard("music")
    assert entries(store) == []


def test_an_entry_put_after_an_erasure_does_not_stay(admin, client, store, follower, remember):
    bees = remember("Keeps bees.")
    admin.erase(memory_ids=[bees.id])
    follower(store).catch_up()
    assert not store.copies.put(client, "hobby", "Bees.", sources=[bees])
    assert entries(store) == []


def test_an_erasure_between_the_check_and_the_write_leaves_nothing(
    admin, client, store, follower, remember, monkeypatch
):
    bees, look_up = remember("Keeps bees."), caching.look_up

    def overtaken(*arguments):
        original = look_up(*arguments)
        admin.erase(memory_ids=[bees.id])
        follower(store).catch_up()
        return original

    monkeypatch.setattr(caching, "look_up", overtaken)
    assert not store.copies.put(client, "hobby", "Bees.", sources=[bees])
    assert entries(store) == []


def test_an_entry_whose_index_was_evicted_cannot_be_read(client, store, remember):
    cache, bees = store.copies, remember("Keeps bees.")
    for key in ("first", "second"):
        assert cache.put(client, key, "Has three hives.", sources=[bees])
    assert [b"hives" in store.raw.get(key) for key in entries(store)] == [False, False]
    assert store.raw.delete(f"memsteward:source:{bees.id}")
    assert cache.get("first") is None
    assert cache.put(client, "third", "Honey.", sources=[bees])
    assert (cache.get("second"), cache.get("third"), len(entries(store))) == (None, "Honey.", 1)


def test_words_that_were_corrected_meanwhile_are_not_cached(client, store, remember):
    cache, old = store.copies, remember("Drives a van.")
    new = client.correct(old.id, 1, content="Rides a tram.").memory
    later = remember("Likes jazz.").created_at
    assert not cache.put(client, "way", "By van.", sources=[old])
    assert not cache.put(client, "way", "By van.", sources=[old.id])
    assert not cache.put(client, "way", "By van.", sources=[old.id], read_at=old.updated_at)
    assert cache.put(client, "way", "By tram.", sources=[old.id], read_at=later)
    assert cache.put(client, "way", "By tram.", sources=[new])


def test_an_index_does_not_grow_without_end(client, store, remember, monkeypatch):
    monkeypatch.setattr(caching, "_MOST_ENTRIES", 2)
    cache, bees = store.copies, remember("Keeps bees.")
    for key in "abab":
        assert cache.put(client, key, key, sources=[bees])
    assert [cache.get(key) for key in "ab"] == ["a", "b"]
    assert cache.put(client, "c", "c", sources=[bees])
    assert (len(entries(store)), cache.get("c")) == (1, "c")


def test_an_entry_lasts_no_longer_than_its_source(client, clock, store, remember, monkeypatch):
    lifetimes, brief = [], remember("Is in Porto.", ttl_seconds=600)
    monkeypatch.setattr(caching, "datetime", type("Clock", (), {"now": lambda zone: clock()}))
    monkeypatch.setattr(store.copies, "_write", lambda key, text, ttl: lifetimes.append(ttl))
    for source in (brief, remember("Keeps bees.")):
        store.copies.put(client, "key", "value", sources=[source])
    assert 0 < lifetimes[0] <= 600 < lifetimes[1] == 3600


def test_an_entry_must_name_its_sources(client, store, remember):
    bees = remember("Keeps bees.")
    assert store.copies.put(client, "hobby", "Bees.", sources=[bees])
    for sources in ([], bees.id, bees, ["bees"]):
        with pytest.raises(ValueError, match="sources"):
            store.copies.put(client, "hobby", "Wasps.", sources=sources)
    assert store.copies.get("hobby") == "Bees."


def test_it_works_again_after_the_store_restarts(client, store, follower, remember):
    bees, following = remember("Keeps bees."), follower(store, recheck_seconds=0)
    store.server.stop()
    with pytest.raises(Exception, match="has not caught up"):
        following.catch_up()
    store.server.start()
    assert store.copies.put(client, "hobby", "Bees.", sources=[bees])
    following.catch_up()
    assert store.copies.get("hobby") == "Bees."
