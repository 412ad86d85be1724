"""Small files take shortcuts, which must lead where the long way does."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from air_pipeline.errors import UserError
from air_pipeline.files import numbers, text
from air_pipeline.files.cells import tidied, tidy
from air_pipeline_tests.files.reading import read, told, write

CELLS = ["1.5", " 2 ", "+.5", "3.", "1e2", "1.250", "<2", "n/a", "", "１２", "-999", "7x"]


@pytest.fixture
def as_if_large(monkeypatch):
    def switch():
        monkeypatch.setattr(numbers, "SMALL", 0)
        monkeypatch.setattr(numbers, "FEW", 0)
        monkeypatch.setattr(text, "TOP_BYTES", 400)

    return switch


def days(last_line):
    lines = [
        f"2024-03-{day} {hour:02}:00,{cell},{hour}"
        for day in (13, 14)
        for hour, cell in enumerate(CELLS)
    ]
    return "\n".join(["time,Nord,Süd", *lines, last_line])


def test_a_file_is_read_alike_whether_it_counts_as_small_or_large(tmp_path, as_if_large):
    path = write(tmp_path / "pm25.csv", days("2024-03-15 00:00,12"))
    rows, account = read(path), told(path)
    assert rows["pm25"][:8].tolist() == [1.5, 2, 0.5, 3, 100, 1.25, 1, 12]
    assert "2 × not a number" in account
    as_if_large()
    pd.testing.assert_frame_equal(read(path), rows, check_exact=True)
    assert told(path) == account


def test_an_open_quote_is_found_at_either_size(tmp_path, as_if_large):
    path = write(tmp_path / "pm25.csv", days('2024-03-15 00:00,"1,2\n2024-03-15 01:00,3,4\n'))
    for _ in range(2):
        with pytest.raises(UserError, match="row 26 opens a quote"):
            read(path)
        as_if_large()


@given(st.lists(st.text("ae| \t\0\x85\xa0\u0301\ufeff东", max_size=3), max_size=4))
def test_texts_are_tidied_together_as_they_are_one_by_one(texts):
    assert tidied(texts) == list(map(tidy, texts))
