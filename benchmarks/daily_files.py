"""Three years of the Chinese archive's daily files to clean Parquet, against a pandas script.

python -m benchmarks.daily_files

Beijing's files are the real ones of 2016 to 2018 if AIR_PIPELINE_MIRROR has them. Otherwise they
are generated in the published layout, as the national ones always are (2 GB in the temporary
folder). Each rival starts from files on disk, and ours from a home that has parsed nothing.
"""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from air_pipeline.commands.add import Request, add
from air_pipeline.networks.files import TableLayout
from air_pipeline.networks.schema import Network
from air_pipeline.progress import console
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_readings
from air_pipeline.store.home import Home
from benchmarks.timing import Row, print_table, race

DAYS = pd.date_range("2016-01-01", "2018-12-31").strftime("%Y%m%d")
SPAN = {"start": "2016-01-01T00:00:00+08:00", "end": "2018-12-31T23:00:00+08:00"}
TYPES = {"PM2.5": "pm25", "PM10": "pm10", "NO2": "no2", "CO": "co", "O3": "o3", "SO2": "so2"}
CEILINGS = {"pm25": 5000, "pm10": 20000, "no2": 2000, "co": 100, "o3": 1500, "so2": 10000}
PARTICLES = "PM2.5 PM2.5_24h PM10 PM10_24h AQI"
GASES = "SO2 SO2_24h NO2 NO2_24h O3 O3_24h CO CO_24h"
NATIONAL_COLUMNS = [f"{1001 + number}A" for number in range(2026)]
DISTINCT_DAYS = 7


def pandas_script(folder: Path, stations: Mapping[str, str], output: Path) -> None:
    """The baseline. `stations` maps a column's name to a station's id."""
    wanted = {"date", "hour", "type", *stations}
    days = []
    for path in sorted(folder.glob("*.csv")):
        try:
            day = pd.read_csv(path, usecols=lambda name: name in wanted)
        except (pd.errors.EmptyDataError, pd.errors.ParserError):
            continue
        if "type" in day:
            days.append(day)
    wide = pd.concat(days, ignore_index=True)
    wide = wide[wide["type"].isin(TYPES)].drop_duplicates(["date", "hour", "type"], keep="last")
    local = pd.to_datetime(wide["date"], format="%Y%m%d") + pd.to_timedelta(wide["hour"], unit="h")
    wide["time"] = local.dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")
    wide = wide.drop(columns=["date", "hour"]).rename(columns=stations)
    long = wide.melt(["time", "type"], var_name="station")
    table = long.pivot(index=["station", "time"], columns="type", values="value")
    table = table.rename(columns=TYPES)
    for name, ceiling in CEILINGS.items():
        table[name] = table[name].where(table[name].between(0, ceiling))
    table.reset_index().to_parquet(output)


def generate(folder: Path, prefix: str, columns: Sequence[str], types: str) -> None:
    """A week of random values with a fifth of them missing, repeated under every date."""
    random, bodies = np.random.default_rng(0), []
    for _ in range(DISTINCT_DAYS):
        lines = [",".join(["date", "hour", "type", *columns])]
        for hour in range(24):
            for kind in types.split():
                values = random.gamma(2, 25, len(columns)).astype(int)
                cells = (values // 5 / 10 if kind.startswith("CO") else values).astype(str)
                cells[random.random(len(columns)) < 0.2] = ""
                lines.append(",".join(["YYYYMMDD", str(hour), kind, *cells.tolist()]))
        bodies.append("\n".join([*lines, ""]).encode().split(b"YYYYMMDD"))
    for number, day in enumerate(DAYS):
        content = day.encode().join(bodies[number % DISTINCT_DAYS])
        (folder / f"{prefix}_{day}.csv").write_bytes(content)


def beijing_files(folder: Path, network: Network) -> str:
    real = Path(os.environ.get("AIR_PIPELINE_MIRROR", ""), "beijing", "daily_2016_2018.zip")
    if real.exists():
        with zipfile.ZipFile(real) as zipped:
            zipped.extractall(folder)
        return "real"
    names = [station.name for station in network.stations]
    generate(folder, "beijing_all", names, PARTICLES)
    generate(folder, "beijing_extra", names, GASES)
    return "generated"


def national_files(folder: Path, network: Network) -> str:
    generate(folder, "china_sites", NATIONAL_COLUMNS, f"{PARTICLES} {GASES} O3_8h O3_8h_24h")
    return "generated"


def three_years_of(home: Home, name: str) -> Network:
    """A built-in network under another name, so that no mirror stands in for its files."""
    keys = home.network(name).model_dump(exclude={"weather", "mirror"})
    # Every file is there, so this address is never asked.
    readings = keys["readings"] | SPAN | {"url": "http://127.0.0.1"}
    return Network.model_validate(keys | {"name": "timed", "readings": readings})


def take_in(home: Home, network: Network) -> None:
    fetch_sources(home, network)
    build_readings(home, network)


def compare(name: str, work: str, repeats: int) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "home")).open()
        network = three_years_of(home, name)
        folder = home.raw(network.name) / network.readings.source
        folder.mkdir(parents=True)
        is_beijing = name == "beijing"
        origin = (beijing_files if is_beijing else national_files)(folder, network)
        columns = {s.name if is_beijing else s.id: s.id for s in network.stations}
        theirs, ours = Path(scratch, "theirs.parquet"), home.table(network.name, "readings")

        def from_scratch() -> None:
            for made in (home.root / "stamps", folder / ".parsed"):
                shutil.rmtree(made, ignore_errors=True)
            take_in(home, network)

        def after_a_change() -> None:
            max(folder.glob("*.csv")).touch()
            take_in(home, network)

        rivals = {"theirs": lambda: pandas_script(folder, columns, theirs), "ours": from_scratch}
        seconds = race(rivals | {"again": after_a_change}, repeats)
        require_agreement(pd.read_parquet(ours), pd.read_parquet(theirs))
    note = f"{origin} files; {seconds['again']:.2g} s after one of them changes"
    return Row(work, "a pandas script", seconds["ours"], seconds["theirs"], "2 times faster", note)


def compare_as_own_files(work: str) -> Row:
    """Beijing's files through `add` and the general reader, which is told nothing of them."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "home")).open()
        beijing, folder = home.network("beijing"), Path(scratch, "daily")
        folder.mkdir()
        origin = beijing_files(folder, beijing)
        theirs, stations = Path(scratch, "theirs.parquet"), Path(scratch, "stations.csv")
        pd.DataFrame(s.model_dump() for s in beijing.stations).to_csv(stations, index=False)
        columns = {s.name: s.id for s in beijing.stations}
        request = Request(
            name="own",
            readings=[folder],
            stations=stations,
            openaq=False,
            bbox=None,
            weather=[],
            weather_stations=None,
            timezone=beijing.timezone,
            layouts=(TableLayout(), TableLayout()),
            skip_unplaced=False,
            keep_coordinates=False,
        )

        def add_quietly() -> None:
            with console.capture():
                add(home, request)

        rivals = {"theirs": lambda: pandas_script(folder, columns, theirs), "add": add_quietly}
        seconds = race(rivals | {"run": lambda: take_in(home, home.network("own"))}, repeats=1)
        require_agreement(pd.read_parquet(home.table("own", "readings")), pd.read_parquet(theirs))
    ours = seconds["add"] + seconds["run"]
    note = f"{origin} files; {seconds['add']:.2g} s in `add`, {seconds['run']:.2g} s in the run"
    return Row(work, "a pandas script", ours, seconds["theirs"], "2 times faster", note)


def require_agreement(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Ours also removes stuck sensors and spikes, which are few."""
    both = theirs.merge(ours, "left", ["station", "time"], suffixes=("", "_ours"))
    for name in CEILINGS:
        share = (both[name] == both[f"{name}_ours"]).sum() / both[name].count()
        if not share > 0.98:
            raise RuntimeError(f"The rivals agree on only {share:.1%} of {name}.")


def measure() -> list[Row]:
    return [
        compare("beijing", "Three years of Beijing's daily files, 35 stations", repeats=2),
        compare_as_own_files("The same files as a folder of one's own, with `add`"),
        compare("chang-zhu-tan", "Three years of national daily files, 24 of 2,026 stations", 1),
    ]


if __name__ == "__main__":
    print_table(measure())
