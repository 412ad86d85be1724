import zipfile

import pandas as pd
import pytest

from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.sources.catalog import open_source
from air_pipeline.sources.china_daily.lines import fault, read_lines, tidy_rows
from air_pipeline_tests.sources.loopback import Reply

IDS = {"1001A": "1001A", "东四": "dongsi"}


def daily(*lines, header="date,hour,type,1001A,东四,9999A"):
    return "\n".join([header, *lines, ""]).encode()


def read_daily_files(contents, ids):
    stations = list(ids.values())
    return tidy_rows(read_lines(contents, stations, ids), stations)


def pm25(*contents, station="1001A"):
    rows = read_daily_files(contents, IDS)
    return rows.loc[rows["station"] == station, "pm25"].dropna().tolist()


FILES = {
    "china_sites_20200101.csv": daily("20200101,7,PM2.5,1,2,3", "20200101,9,PM2.5,4,5,6"),
    "china_sites_20200102.csv": b"<html>404</html>",
    "china_sites_20200103.csv": b"",
}


@pytest.fixture
def source(server, tmp_path):
    server.answer = lambda request: (
        Reply(FILES[request.path[1:]]) if request.path[1:] in FILES else Reply(status=404)
    )
    span = {"start": "2020-01-01T00:00:00Z", "end": "2020-01-03T16:00:00Z"}
    stations = [
        {"id": "1001A", "latitude": 39.9, "longitude": 116.4},
        {"id": "dongsi", "latitude": 39.93, "longitude": 116.42, "name": "东四"},
    ]
    readings = {"source": "china-daily", "url": server.url} | span
    network = Network(name="town", timezone="Asia/Shanghai", stations=stations, readings=readings)
    return open_source(network.readings, network, tmp_path / "raw")


def check_rows(source):
    rows = source.readings()
    assert rows.dropna(subset="pm25")[["station", "time", "pm25"]].values.tolist() == [
        ["1001A", pd.Timestamp("2020-01-01 01:00Z"), 4],
        ["dongsi", pd.Timestamp("2020-01-01 01:00Z"), 5],
    ]
    assert source.span() == (source.config.start, source.config.end)


def test_downloaded_days_give_the_declared_span_in_utc(source):
    assert [gap.reason for gap in source.fetch(None)] == ["error page", "empty file", "HTTP 404"]
    check_rows(source)


def test_a_mirror_gives_the_same_without_a_request(source, server, tmp_path):
    with pytest.raises(UserError, match="No zip file in"):
        source.fetch(tmp_path)
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as zipped:
        for name, content in FILES.items():
            zipped.writestr(f"2020/{name}", content)

    reasons = [gap.reason for gap in source.fetch(tmp_path)]

    assert reasons == ["error page", "empty file", "not in the mirror"]
    check_rows(source)
    assert not server.requests


def test_a_damaged_zip_in_the_mirror_is_named(source, tmp_path):
    (tmp_path / "days.zip").write_bytes(b"PK")
    with pytest.raises(UserError, match=r"days\.zip is damaged"):
        source.fetch(tmp_path)


def test_types_are_matched_exactly():
    kinds = ["AQI", "PM2.5", "PM2.5_24h", "PM10", "NO2", "CO", "O3", "O3_8h", "SO2", "SO2_24h"]
    content = daily(*[f"20200101,0,{kind},{value},," for value, kind in enumerate(kinds)])
    rows = read_daily_files([content], IDS).set_index("station").drop(columns="time")
    assert rows.loc["1001A"].to_dict() == {
        "pm25": 1,
        "pm10": 3,
        "no2": 4,
        "co": 5,
        "o3": 6,
        "so2": 8,
    }
    assert rows.loc["dongsi"].isna().all()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"date,hour,type,\xe4\xb8,1001A\n20200101,0,PM2.5,1,2\n", "damaged header"),
        (b"20200101,0,PM2.5,1,2\n", "damaged header"),
        (daily("20200101,0,AQI,1,2,3"), "no rows"),
        (b" \r\n", "empty file"),
        (b"\xef\xbb\xbf" + daily("20200101,0,PM2.5,1,2,3").replace(b"\n", b"\r\n"), None),
    ],
)
def test_a_file_without_data_says_why(content, reason):
    assert fault(content) == reason


def test_a_repeated_line_comes_after_the_first():
    lines = ["20200101,0,PM2.5,1,2,3", "20200101,1,PM2.5,4,5,6", "20200101,0,PM2.5,7,8,9"]
    rows = read_daily_files([daily(*lines)], IDS).query("station == '1001A'")
    assert rows["pm25"].tolist() == [1, 4, 7]
    assert rows["time"].iloc[0] == rows["time"].iloc[2]


def test_cut_lines_impossible_dates_and_text_are_passed_over():
    lines = ["20200101,0,PM2.5,1", "20200132,1,PM2.5,2,2,2", "20200101,2,PM2.5,—,3,3"]
    assert pm25(daily(*lines, "20200101,3,PM2.5,4,4,4")) == [4]


def test_files_may_differ_in_their_columns():
    first = daily("20200101,0,PM2.5,1,2,3")
    second = daily("20200102,0,PM2.5,5,4", header="date,hour,type,东四,1001A")
    others = daily("20200103,0,PM2.5,9", header="date,hour,type,9999A")
    only_cut = daily("20200104,0,PM2.5,9", header="date,hour,type,1001A,9999A")
    assert pm25(first, second, others, only_cut) == [1, 4]
    assert pm25(first, second, station="dongsi") == [2, 5]
