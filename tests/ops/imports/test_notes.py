import pytest

from memory_api.ops.imports import notes
from memory_api.ops.imports.items import UnreadableFile
from tests.harness.api import ALICE
from tests.harness.examples import code_blocks
from tests.ops.imports.test_chats import kept
from tests.ops.imports.test_other_tools import SAMPLES

WRAPPED = "She moved to the coast last spring, because her partner found work in\nOslo as a pilot."


@pytest.mark.parametrize("name", ["MEMORY.md", "MEMORY.txt", "MEMORY"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_note_has_its_heading(read, name, encoding):
    text = (SAMPLES / "MEMORY.md").read_text().replace("\n", "\r\n")
    items = read(text.encode(encoding), name).items
    assert [(i.body["content"], i.body["metadata"], i.place.line) for i in items] == [
        ("Likes short answers, without emoji", {"heading": "Preferences"}, 5),
        ("Uses tabs, not spaces", {"heading": "Preferences"}, 6),
        ("The staging server is rebuilt every Monday.", {"heading": "Project"}, 10),
    ]


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        (WRAPPED, [WRAPPED.replace("\n", " ")]),
        ("Likes tea.\nHas a cat.", ["Likes tea.", "Has a cat."]),
        ("1. Likes\n   tea\n2. Has a `cat`", ["Likes tea", "Has a `cat`"]),
        ("- Allergies\n  - nuts\n  - bees", ["Allergies: nuts", "Allergies: bees"]),
        ("- Has a cat.\n  - It is old.", ["Has a cat.", "It is old."]),
        ("**Work**\n\n**Never call after nine.**", ["**Never call after nine.**"]),
        ("**Work**\nBakes bread.\0", ["Bakes bread."]),
        ("Likes tea.\n---\nHas a cat.", ["Likes tea.", "Has a cat."]),
        ("<!-- hidden -->\n> Likes tea.", ["Likes tea."]),
        ("Build:\n\n```sh\n# first\nmake\n```", ["Build:", "# first\nmake"]),
        ("```markdown\n# A\n- Likes tea\n```", ["Likes tea"]),
        ("| Pet | Name |\n|---|---|\n| cat | Tom |", ["Pet: cat; Name: Tom"]),
        ("| Text | Tags |\n|---|---|\n| Likes tea | food |", ["Likes tea"]),
        (
            "[[Home]] is Oslo\n\n[docs]: http://a.test",
            ["[[Home]] is Oslo", "[docs]: http://a.test"],
        ),
        ('Her settings:\n\n```json\n{"a": 1}\n```', ["Her settings:", '{"a": 1}']),
    ],
)
def test_markdown_is_parted_as_its_writer_meant(read, text, contents):
    assert read(text, "notes.md").contents == contents


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        (f"{WRAPPED}\n\nLikes tea", [WRAPPED.replace("\n", " "), "Likes tea"]),
        (
            "• Likes tea\n2) Has a cat\n-----\n-5 is too cold",
            ["Likes tea", "Has a cat", "-5 is too cold"],
        ),
        ("Likes tea\nNotes\nHas a cat, Tom", ["Likes tea", "Notes", "Has a cat, Tom"]),
        ("Text\tTags\nLikes tea\tfood", ["Likes tea"]),
    ],
)
def test_text_has_a_note_to_a_line_unless_it_is_wrapped_or_a_table(read, text, contents):
    assert read(text, "notes.txt").contents == contents


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.txt", "\t")])
def test_a_table_with_an_unknown_header_is_not_stored_as_lines(read, name, separator):
    with pytest.raises(UnreadableFile, match="--text-field"):
        read(f"who{separator}what\nann{separator}Likes tea\n", name)


def test_front_matter_labels_each_note_and_fills_no_slot(read):
    front = "---\ndate: 2026-03-01\ntags: [a, b]\nsensitivity: restricted\nkey: k\nkind: diary\n---"
    (item,) = read(f"{front}\nLikes tea.", "a.md").items
    assert item.place.line == 8
    assert {name: value for name, value in item.body.items() if name != "provenance"} == {
        "content": "Likes tea.",
        "observed_at": "2026-03-01T00:00:00Z",
        "tags": ["a", "b"],
        "sensitivity": "restricted",
        "metadata": {"key": "k", "kind": "diary"},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\na: &a [1]\nb: *a\n---\nTea.", "not plain YAML"),
        ("> " * 100 + "Tea.", "nested too deeply"),
        ("x" * (notes.LONGEST + 1), "split it"),
    ],
    ids=["alias", "deep", "long"],
)
def test_markdown_that_cannot_be_read_whole_is_broken(read, text, cause):
    outcome = read(text, "a.md")
    assert outcome.items == [] and cause in outcome.broken[0]


def test_a_folder_is_read_past_a_bad_file_and_never_through_a_link(command, admin, tmp_path):
    files = {
        "notes/ann/MEMORY.md": code_blocks("how-to/import.md", "markdown")[0],
        "notes/ann/.obsidian/app.json": '["Hidden."]',
        "notes/ben/a.txt": "Likes tea.",
        "notes/ben/b.csv": "who,what\n1,2",
        "notes/ben/empty.md": "",
        "notes/ben/photo.png": "x",
        "outside.txt": "Private.",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "notes/ben/link.txt").symlink_to(tmp_path / "outside.txt")
    result = command(tmp_path / "notes", "--owner-field", "folder")
    assert result.counts == {"stored": 3, "skipped": 3, "broken": 1}
    assert result.stderr.startswith("ben/b.csv: ")
    assert kept(admin, "ben")["Likes tea."]["provenance"]["ref"] == "ben/a.txt"
    assert kept(admin, "ann")["Allergies: peanuts"]["metadata"] == {"heading": "Food"}


def test_an_erased_note_stays_erased_when_it_is_moved(command, admin, tmp_path):
    (tmp_path / "a.md").write_text("# Health\n- Has asthma.")
    (tmp_path / "b.md").write_text("# Other\n\nHas asthma.")
    command(tmp_path / "a.md", "--owner", ALICE)
    admin.erase(memory_ids=[kept(admin)["Has asthma."]["id"]])
    assert command(tmp_path / "b.md", "--owner", ALICE).counts == {"rejected": 1}
