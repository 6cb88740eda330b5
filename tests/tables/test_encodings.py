"""Text in other encodings than UTF-8."""

import pytest

from app.errors import Invalid
from app.tables.formats import decoding
from tests.support.sources import read_cells


def table(words, plain_rows=0):
    rows = [f"{words[i % len(words)]},{'basic' if i % 3 else 'team'},{i}.5\n" for i in range(60)]
    return "city,plan,spend\n" + "Oslo,team,1\n" * plain_rows + "".join(rows)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Besançon", "Orléans", "Sète"]),
        ("cp1252", ["£5", "€7", "it’s"]),
        ("cp932", ["東京", "大阪", "名古屋"]),
        ("gb18030", ["北京", "上海", "广州"]),
        ("cp949", ["서울", "부산", "인천"]),
    ],
)
def test_a_common_legacy_encoding_is_read_and_named(encoding, words):
    cells = read_cells(table(words).encode(encoding))
    assert [row[0] for row in cells.data[-3:]] == words
    assert cells.source.detected["encoding"] == encoding
    assert f"{encoding}, which gives '{words[0]}'" in cells.findings["guessed_encoding"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["Besançon", "€7", "it’s"])
def test_a_late_word_decides(encoding, word):
    cells = read_cells(table([word], plain_rows=30_000).encode(encoding))
    assert (cells.data[-1][0], cells.source.detected["encoding"]) == (word, encoding)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Plzeň", "Piešťany"]),
        ("cp1257", ["Šiauliai", "Rīga", "Pärnu"]),
        ("iso8859-2", ["Łódź", "Kraków", "Gdańsk"]),
        ("mac-roman", ["Besançon", "Sète", "Niccolò"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("koi8-r", ["Москва", "Казань", "Омск"]),
    ],
)
def test_any_other_is_never_garbled_silently(encoding, words):
    content = table(words).encode(encoding)
    guessed, told = read_cells(content), read_cells(content, encoding=encoding)
    assert repr(guessed.data[0][0])[1:3] in guessed.findings["guessed_encoding"]
    assert ([row[0] for row in told.data[:3]], told.findings) == (words, {})


@pytest.mark.parametrize("words", [["Oslo"], ["Zürich"], ["東京"]])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_needs_no_finding(encoding, words):
    cells = read_cells(table(words, 2000).encode(encoding))
    assert (cells.source.names[0], cells.data[-1][0], cells.findings) == ("city", words[0], {})


@pytest.mark.parametrize("max_bytes", range(400, 440, 4))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp932"])
def test_detection_may_stop_inside_a_character(monkeypatch, encoding, max_bytes):
    monkeypatch.setattr(decoding, "_MAX_BYTES", max_bytes)
    words = ["東京", "大阪", "名古屋"]
    assert [row[0] for row in read_cells(table(words).encode(encoding)).data[-3:]] == words


def test_past_what_is_detected_nothing_is_garbled(monkeypatch):
    monkeypatch.setattr(decoding, "_MAX_BYTES", 1000)
    text = table(["Sète"], plain_rows=2000)
    assert read_cells(text).data[-1][0] == "Sète"
    with pytest.raises(Invalid, match="Set encoding"):
        read_cells(text.encode("cp1252"))
