"""The groups of `label --by`."""

from datetime import UTC, date, datetime

import pytest

from runner.data.tables import groups
from runner.data.tables.groups import group_rows
from runner.data.tables.reading import read_table
from runner.errors import InputError
from runner.spec.run_spec import RunSpec
from tests.data.tables import save


def grouped(values, name="date", suffix="csv", by=None):
    return group_rows(read_table(save({"text": "a", name: values}, suffix), RunSpec()), by or [name])


def values_of(*arguments):
    found = grouped(*arguments)
    return [found.keys[place][0] for place in found.of_row]


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f+05:00", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%d.%m.%Y г.",
     "%d.%m.%y", "%d.%m.%Y в %H:%M", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%m/%d/%y", "%d-%m-%Y", "%Y%m%d", "%d-%b-%y",
     "%d-%b-%Y", "%B %d, %Y", "%b %Y", "%a, %d %b %Y %H:%M:%S -0500", "%a %b %d %H:%M:%S +2000 %Y"],
)  # fmt: skip
def test_dates_are_grouped_by_month_however_they_are_written(pattern):
    days = [datetime(2027, 2, 1), datetime(2026, 12, 31, 23, 59), datetime(2027, 1, 2)]
    assert values_of([day.strftime(pattern) for day in days]) == ["2027-02", "2026-12", "2027-01"]


@pytest.mark.parametrize(
    "written",
    ["5 мая 2027 г.", "Май 2027", "2027 жылғы 5 мамыр", "5 мамыр 2027ж.", "46512", "46512.5", "1809500000",
     "1809500000000"],
)  # fmt: skip
def test_russian_and_kazakh_months_day_numbers_and_unix_times(written):
    assert values_of([written], "Дата отзыва") == ["2027-05"]


@pytest.mark.parametrize(
    ("suffix", "value"),
    [("xlsx", datetime(2027, 3, 4, 5)), ("xlsx", date(2027, 3, 4)), ("parquet", datetime(2027, 3, 4, tzinfo=UTC))],
)
def test_typed_dates_under_any_name(suffix, value):
    assert values_of([value, None], "x", suffix) == ["2027-03", ""]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2027", "01/02/2027"], "row 3: '01/02/2027' in column 'date' could have its day or its month first"),
        (["13/01/2027", "01/13/2027"], "row 3: '01/13/2027' .* has its month first, and '13/01/2027' its day"),
        (["27-01-13"], "row 2: .* could have its year first or last"),
        (["2027-01-31", "2027-02-31"], "row 3: '2027-02-31' .* is not a date"),
    ],
)
def test_an_ambiguous_or_impossible_date_is_an_error(values, message):
    with pytest.raises(InputError, match=message):
        grouped(values)


def test_what_was_assumed_is_noted():
    found = grouped(["01.02.2027", "N/A", "вчера"])
    assert found.keys == [("2027-02",), ("",)]
    assert "'N/A', 'вчера'" in found.notes[0]
    assert "day.month.year" in found.notes[1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("version", ["1.2.10", "1.3.11"]),
        ("shop", ["46512", "46513"]),
        ("response_time", ["12345", "12346"]),
        ("campaign", ["May 2027 sale", "May 2027 launch"]),
        ("date", ["2026", "2027"]),
    ],
)
def test_other_columns_keep_their_values(name, values):
    assert values_of(values, name) == values


def test_groups_are_sorted_as_people_count_with_blanks_last():
    assert grouped(["Shop 10", "", "shop 2"], "shop").keys == [("shop 2",), ("Shop 10",), ("",)]
    assert grouped([10, None, 9], "shop", "xlsx").keys == [(9,), (10,), ("",)]


def test_a_column_is_found_by_any_case_and_a_wrong_one_is_refused(monkeypatch):
    assert grouped(["a"], "Shop Name", by=["shop_name", "Shop Name"]).columns == ["Shop Name"]
    with pytest.raises(InputError, match=r"no column 'dat'.*'date'"):
        grouped(["a"], by=["dat"])
    monkeypatch.setattr(groups, "MAX_GROUPS", 2)
    with pytest.raises(InputError, match="makes 3 groups"):
        grouped(list("abc"))
