import pytest

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account
from air_pipeline.files.containers import files_at
from air_pipeline.files.contents import Parser
from air_pipeline.files.geography import commonest_zone, require_unswapped
from air_pipeline.files.stations import Place
from air_pipeline.networks.files import FilesConfig
from air_pipeline.sources.own_files import read_own_files
from air_pipeline_tests.files.reading import read, write, write_workbook

T0 = "2024-03-14 00:00"
LIST = """
    code,name,lat,lon
    007,Main Road,51.5,-0.1
    MH039,Park,51.6,-0.2
    12,Harbour,,
"""


def joined(folder, files, listed=LIST, **keys):
    for name, text in files.items():
        write(folder / "exports" / name, text)
    tables = files_at(folder / "exports", Account())
    lists = files_at(write(folder / "list.csv", listed), Account()) if listed else []
    config = FilesConfig(source="files", paths="exports", **keys)
    rows = read_own_files(config, tables, lists, "UTC", Parser(config.layout, Account())).rows
    return list(zip(rows["station"], rows["pm25"], strict=True))


@pytest.mark.parametrize("label", ["007", "7", "7.0", "main road"])
def test_a_label_finds_its_station_by_id_or_name(tmp_path, label):
    assert joined(tmp_path, {"a.csv": f"station,time,pm25\n{label},{T0},1"}) == [("007", 1)]


@pytest.mark.parametrize(
    "name", ["mh039.csv", "flat_MH039_2024-07.csv", "MH039/7-2024.csv", "Park.csv"]
)
def test_a_file_finds_its_station_by_its_path(tmp_path, name):
    assert joined(tmp_path, {name: f"time,pm25\n{T0},1"}) == [("MH039", 1)]


def test_the_only_listed_station_takes_files_of_any_name(tmp_path):
    files = {"2023.csv": "time,pm25\n2023-03-14 00:00,1", "2024.csv": f"time,pm25\n{T0},2"}
    assert joined(tmp_path, files, "id,lat,lon\nroof,1,2") == [("roof", 1), ("roof", 2)]


def test_a_list_among_the_readings_is_used(tmp_path):
    files = {"a.csv": f"station,time,pm25\n007,{T0},1", "sites.csv": LIST}
    assert joined(tmp_path, files, listed=None) == [("007", 1)]


def test_the_sampling_points_of_an_eea_station_are_joined(tmp_path):
    text = f"""
        Samplingpoint,Pollutant,Start,Value,Validity
        XX/SPO.XX_MH039_PM2_1,6001,{T0},10,1
        XX/SPO.XX_MH039_PM2_2,6001,{T0},20,1
    """
    assert set(joined(tmp_path, {"a.csv": text})) == {("MH039", 15)}


@pytest.mark.parametrize(
    ("label", "where"), [("12", "list.csv, row 4"), ("x", "a.csv, row 3"), ("7", "a.csv, row 3")]
)
def test_a_station_without_coordinates_is_refused_or_left_out(tmp_path, label, where):
    files = {"a.csv": f"station,time,pm25\n007,{T0},1\n{label},{T0},2"}
    with pytest.raises(UserError, match=f"{where}: station '{label}' .* --skip-unplaced"):
        joined(tmp_path, files)
    assert joined(tmp_path, files, skip_unplaced=True) == [("007", 1)]


def test_a_list_may_follow_a_sheet_of_notes_and_give_opening_days(tmp_path):
    rows = [["site", "start date", "lat", "lon"], ["a", "2010-01-31", 51.5, 0.1]]
    file = write_workbook(tmp_path / "l.xlsx", Notes=[["Read me"]], Sites=rows)
    assert read(file).values.tolist() == [["a", 51.5, 0.1, ""]]


def test_coordinates_in_degrees_minutes_and_seconds(tmp_path):
    file = write(tmp_path / "l.csv", "Site;Lat;Long\na;33°51′36″S;151° 12.6' E")
    assert read(file).iloc[0, 1:3].tolist() == pytest.approx([-33.86, 151.21])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,116.4,39.9", "row 2: .* swapped"),
        ("a,181000,530000", "row 2: .* not metres"),
        ("a,51.5,0.1\na,52.5,0.1", "row 3: 'a' is also listed"),
        ("a,51,5,0,1", "row 2 has more cells"),
    ],
)
def test_a_doubtful_list_is_refused(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        read(write(tmp_path / "l.csv", f"station,latitude,longitude\n{rows}"))


@pytest.mark.parametrize(
    ("pairs", "zone"),
    [
        ([(51.5, -0.1)], None),
        ([(28.6, 77.2)], "Asia/Kolkata"),
        ([(52.5, 13.4)], "Europe/Berlin"),
        ([(40.7, -74.0)], None),
        ([(-23.5, -46.6)], None),
    ],
)
def test_swapped_coordinates_are_noticed(pairs, zone):
    require_unswapped({"a": Place(*pairs[0], "", "here")}, zone)
    with pytest.raises(UserError, match=r"here: .* swapped.* --keep-coordinates"):
        require_unswapped({"a": Place(*pairs[0][::-1], "", "here")}, zone)


def test_one_swapped_station_stands_out_from_the_rest():
    pairs = {"a": (50.1, 14.4), "b": (50.0, 14.5), "c": (14.3, 50.1)}
    with pytest.raises(UserError, match="'c' has latitude"):
        require_unswapped({key: Place(*pair, "", "") for key, pair in pairs.items()}, None)


def test_most_stations_decide_the_zone():
    assert commonest_zone([(43.8, 87.6), (39.9, 116.4), (31.2, 121.5)]) == "Asia/Shanghai"
