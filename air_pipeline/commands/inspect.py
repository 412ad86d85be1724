"""`inspect`."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account, some
from air_pipeline.files.containers import Member, files_at
from air_pipeline.files.contents import Parser
from air_pipeline.files.headers import NoTable
from air_pipeline.files.record import read_record, read_register
from air_pipeline.files.station_lists import StationList
from air_pipeline.files.stations import stations_table
from air_pipeline.files.summary import describe_weather, hourly_readings
from air_pipeline.networks.files import TableLayout
from air_pipeline.progress import console
from air_pipeline.store.export import spreadsheet_safe
from air_pipeline.store.views import connect
from air_pipeline.variables import POLLUTANTS, WEATHER_COLUMNS


def inspect(path: Path, zone: str | None, layouts: tuple[TableLayout, TableLayout]) -> None:
    rows, account = tidy_rows(path, zone, layouts)
    for line in account.lines():
        console.print(line)
    with connect() as connection, tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "tidy.csv")
        spreadsheet_safe(connection.from_df(rows)).write_csv(str(file))
        with file.open("rb") as written:
            shutil.copyfileobj(written, sys.stdout.buffer)


def tidy_rows(
    path: Path, zone: str | None, layouts: tuple[TableLayout, TableLayout]
) -> tuple[pd.DataFrame, Account]:
    """The file as readings, or as weather or a list of stations if it holds none."""
    account = Account()
    members = files_at(path.expanduser().absolute(), account)
    try:
        return _readings(members, zone, layouts[0], account), account
    except StationList:
        return _stations(members, layouts[0], account := Account()), account
    except NoTable as no_readings:
        account = Account()
        try:
            record = read_record(members, Parser(layouts[1], account, WEATHER_COLUMNS), zone)
        except NoTable:
            raise no_readings from None
    describe_weather(record, account)
    return record.rows.astype({"station": "str"}), account


def _readings(
    members: Sequence[Member], zone: str | None, layout: TableLayout, account: Account
) -> pd.DataFrame:
    record = read_record(members, Parser(layout, account), zone)
    readings = hourly_readings(record, zone or record.zone, account)
    placed = [f"{key} {p.latitude:g}, {p.longitude:g}" for key, p in record.places.items()]
    account.note("coordinates", *placed)
    return readings.dropna(subset=POLLUTANTS, how="all")


def _stations(members: Sequence[Member], layout: TableLayout, account: Account) -> pd.DataFrame:
    listed = read_register(members, Parser(layout, account)).places
    places = {station: place for station, place in listed.items() if place}
    if not places:
        raise UserError(f"{members[0]} lists no station with coordinates.")
    unplaced = [station for station in listed if station not in places]
    account.note("stations", f"{len(places):,} ({some(places)})")
    account.drop("station without coordinates", len(unplaced), some(unplaced))
    return stations_table(places)
