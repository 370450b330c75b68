import csv

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseed.project._formulas import guard, unguard
from skseed.project._reading import read_table
from skseed.project._writing import write_table

FORMULAS = ["=1+1", "+44 20", "-2+3", "@SUM(A1)", "\t=1", "\r=1"]
TEXTS = [*FORMULAS, "'=kept", "-5", "007", "NA", 'a "b",\r\nc', "\x1b[2J\0", "_x000D_", "退款 🙂"]
TABLE = pd.DataFrame({"id": [f"{i:02}" for i in range(len(TEXTS))], "text": TEXTS, "=note": "x"})


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".jsonl", ".parquet"])
def test_every_text_survives_the_round_trip(tmp_path, suffix):
    write_table(TABLE, tmp_path / f"a{suffix}")
    assert read_table(tmp_path / f"a{suffix}").to_dict("list") == TABLE.to_dict("list")


def test_a_spreadsheet_finds_no_formula(tmp_path):
    write_table(TABLE, tmp_path / "a.csv")
    with open(tmp_path / "a.csv", encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == ["-5"]
    write_table(TABLE, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


@given(st.text("'=+-@ \t1.a", max_size=5))
def test_guarding_is_undone_exactly(cell):
    assert unguard(guard(cell)) == cell


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_text("mine")
    with pytest.raises(ValueError, match="32,767 characters"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
