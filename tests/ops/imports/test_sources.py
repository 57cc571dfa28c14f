import io
import json
import zipfile

import pytest

from memory_api.ops.imports.formats import read_items
from memory_api.ops.imports.items import ImportOptions, UnreadableFile


def export(*texts):
    return json.dumps(
        [{"uuid": text, "chat_messages": [{"sender": "human", "text": text}]} for text in texts],
        ensure_ascii=False,
    )


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_the_zip_as_downloaded_gives_its_conversations_and_counts_the_rest(read):
    files = {
        "export/conversations-001.json": export("second"),
        "export/conversations-000.json": export("first"),
        "export/user.json": '{"text": "not a memory"}',
        "export/chat.html": "<html>",
        "__MACOSX/export/._conversations-000.json": "\0\5",
    }
    outcome = read(zipped(files))
    assert outcome.bodies == read(export("first", "second")).bodies
    assert outcome.skipped == ["another file in the zip"] * 2
    assert outcome.items[1].place.file == "export/conversations-001.json"


def test_a_zip_is_refused_only_past_the_limit(read):
    text = export("first") + " " * 10_000
    archive = zipped({"conversations.json": text})
    assert read(archive, max_unpacked_bytes=len(text)).contents == ["first"]
    with pytest.raises(UnreadableFile, match="past the limit of 10,000"):
        read(archive, max_unpacked_bytes=10_000)


def test_a_zip_that_understates_its_size_is_refused(read):
    text = export("first") + " " * 10_000
    archive = zipped({"conversations.json": text})
    understated = archive.replace(len(text).to_bytes(4, "little"), (100).to_bytes(4, "little"))
    with pytest.raises(UnreadableFile, match="damaged zip"):
        read(understated, max_unpacked_bytes=1000)


REFUSED = {
    "is empty": "\ufeff \n",
    "not JSON or JSON Lines": "Dear diary\ntoday was fine\n",
    "not a text file": bytes(range(256)) + bytes(64),
    "damaged zip": zipped({"conversations.json": export("first")})[:-30],
    "holds no JSON": zipped({"photo.png": "x"}),
    "save it as CSV": zipped({"[Content_Types].xml": "x"}),
    "unusual compression": zipped({"conversations.json": "[]"}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(REFUSED[cause])


@pytest.mark.parametrize("name", ["missing", "."])
def test_a_path_that_is_no_file_is_refused(tmp_path, name):
    with pytest.raises(UnreadableFile):
        next(read_items(tmp_path / name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_json_reads_the_same_in_any_encoding_even_if_the_first_accent_is_late(read, encoding):
    texts = ["x" * 100_000, "Zoë’s café"]
    assert read(export(*texts).encode(encoding)).contents == texts


def test_a_code_page_is_found_late_in_one_long_line(read):
    texts = ["x" * 100_000, "Любит крепкий чай"]
    assert read(export(*texts).encode("cp1251")).contents == texts


def test_one_damaged_byte_costs_one_row_and_does_not_garble_the_others(read):
    outcome = read("text\nZoë’s café\nbad ".encode() + b"\xff\n")
    assert outcome.contents == ["Zoë’s café"]
    assert outcome.broken[0].startswith("line 3: the text holds a damaged character")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Любит крепкий чай", "cp1251"),
        ("İstanbul'da yaşıyor ve çayı çok seviyor", "cp1254"),
        ("Žije v Brně a každý večer čte knihy", "cp1250"),
        ("Ζει στην Αθήνα", "cp1253"),
        ("Lubi gorącą herbatę, mieszka w Świnoujściu", "iso8859-2"),
        ("東京に住んでいます。猫が好きです。", "cp932"),
        ("Habite à Genève, près du lac", "cp1252"),
    ],
)
def test_a_windows_code_page_is_found_and_named_however_late_its_letters_come(read, text, encoding):
    outcome = read(("text\n" + "Likes tea\n" * 7000 + f'"{text}"\n').encode(encoding))
    assert outcome.contents[-1] == text
    assert "give --encoding" in outcome.entries[0].message


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        (["Budget is £500 a month", "Prefers “quiet” rooms", "Lives in München"], "cp1252"),
        (["Doesn’t eat meat"], "cp1252"),
        (["Meets Iñaki on Fridays"], "cp1252"),
        (["Pracuje w Gdańsku"], "cp1250"),
        (["Has a dog", "Michał lubi kawę"], "cp1250"),
    ],
)
def test_a_file_with_few_accents_needs_no_option(read, rows, encoding):
    assert read("\r\n".join(["text", *rows]).encode(encoding)).contents == rows


def test_a_given_encoding_replaces_the_guess(read):
    file = "text\nPerché è così\n".encode("cp850")
    assert read(file, encoding="cp850").contents == ["Perché è così"]


def test_zips_inside_a_zip_share_its_limit(read):
    inner = zipped({"conversations.json": export("first") + " " * 6000})
    files = {"Conversations-1.zip": inner, "Files-1.zip": "x" * 20_000}
    assert read(zipped(files), max_unpacked_bytes=10_000).contents == ["first"]
    with pytest.raises(UnreadableFile, match="past the limit"):
        read(zipped(files | {"Conversations-2.zip": inner}), max_unpacked_bytes=10_000)
    for _ in range(3):
        inner = zipped({"more.zip": inner})
    with pytest.raises(UnreadableFile, match="nested more than 3 deep"):
        read(inner)


@pytest.mark.parametrize("pack", [str.encode, lambda text: zipped({"conversations.json": text})])
def test_items_come_while_the_file_is_still_being_read(tmp_path, pack):
    text = export(*(f"{number} " * 100 for number in range(2000)))
    path = tmp_path / "export"
    path.write_bytes(pack(text))
    reports = []
    entries = read_items(path, ImportOptions(progress=lambda *report: reports.append(report)))
    next(entries)
    assert 0 < reports[-1][0] < len(text) / 10
    assert len(list(entries)) == 1999
    assert reports == sorted(reports)
    assert reports[-1] == (len(text), len(text))


@pytest.mark.parametrize(
    ("offset", "byte"), [(6, 99), (8, 0x20), (46, 0xFF)], ids=["version", "flag", "name"]
)
def test_a_zip_whose_directory_makes_no_sense_is_refused(read, offset, byte):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("é.json", '["Tea."]')
    content = bytearray(file.getvalue())
    content[content.index(b"PK\x01\x02") + offset] = byte
    with pytest.raises(UnreadableFile, match="damaged zip"):
        read(bytes(content))


def test_notes_outside_an_exports_folder_are_read_too(read):
    files = {"chats/conversations.json": export("Hi"), "chats/files/a.md": "Attached."}
    assert read(zipped(files | {"notes/a.md": "Likes tea."})).contents == ["Hi", "Likes tea."]
