"""Parsing each of the home's copies once.

What is kept is a file's own contents. Date order, hour labels and the stations' identity are
settled across the files at every reading, so a new file can still change how an old one is read.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from air_pipeline.files.account import Account
from air_pipeline.files.cache import CACHE, Cached, version_of
from air_pipeline.files.cells import Cells
from air_pipeline.files.containers import Member
from air_pipeline.files.contents import Contents, Parser
from air_pipeline.files.copies import lasting_path
from air_pipeline.files.pieces import Piece
from air_pipeline.files.station_lists import Entry
from air_pipeline.files.stations import Place
from air_pipeline.networks.files import TableLayout


class CachingParser(Parser):
    """For the copies under `folder`. Its account tells only of the files that it had to parse."""

    def __init__(self, layout: TableLayout, wanted: Sequence[str], folder: Path) -> None:
        super().__init__(layout, Account(), wanted)
        self.folder = folder

    def table(self, member: Member) -> Contents:
        return self._once(member, super().table)

    def station_list(self, member: Member) -> Contents:
        return self._once(member, super().station_list)

    def keep_only(self, members: Iterable[Member]) -> None:
        for path in set((self.folder / CACHE).glob("*.parquet")) - set(map(self._path, members)):
            path.unlink(missing_ok=True)

    def take_over(self, parsed: Mapping[Member, Path], originals: Mapping[Member, Member]) -> None:
        """Keep what was `parsed` from the originals of these copies."""
        (self.folder / CACHE).mkdir(parents=True, exist_ok=True)
        for copy, original in originals.items():
            if original in parsed:
                shutil.copyfile(parsed[original], self._path(copy))

    def _once(self, member: Member, parse: Callable[[Member], Contents]) -> Contents:
        cached = _cached(self, member, self._path(member))
        if held := cached.load():
            return _restored(*held)
        contents = parse(member)
        cached.save(*_stored(contents))
        return contents

    def _path(self, member: Member) -> Path:
        name = os.fsencode(lasting_path(member.path.relative_to(self.folder)))
        return self.folder / CACHE / f"{hashlib.sha256(name).hexdigest()[:24]}.parquet"


class StagingParser(Parser):
    """For files that are yet to be copied. What it parses waits in `scratch` to be taken over."""

    def __init__(
        self, layout: TableLayout, account: Account, wanted: Sequence[str], scratch: Path
    ) -> None:
        super().__init__(layout, account, wanted)
        self.scratch = scratch
        self.tables: dict[Member, Path] = {}
        self.lists: dict[Member, Path] = {}

    def table(self, member: Member) -> Contents:
        return self._staged(member, super().table, self.tables)

    def station_list(self, member: Member) -> Contents:
        return self._staged(member, super().station_list, self.lists)

    def _staged(
        self, member: Member, parse: Callable[[Member], Contents], parsed: dict[Member, Path]
    ) -> Contents:
        cached = _cached(self, member, self.scratch / uuid.uuid4().hex)
        contents = parse(member)
        cached.write_to(cached.path, *_stored(contents))
        parsed[member] = cached.path
        return contents


def _cached(parser: Parser, member: Member, path: Path) -> Cached:
    """A copy has the version of its original, unless that was written in between."""
    return Cached(path, [parser.layout, parser.wanted, version_of(member.path)])


def _stored(contents: Contents) -> tuple[pa.Table, dict[str, Any]]:
    """The pieces' arrays, one piece below another, and all else as notes."""
    tables, pieces = [pa.table({"numbers": np.zeros(0, np.int32)})], []
    for piece in contents.pieces:
        notes = dict(vars(piece))
        keys = {role: notes.pop(role) for role in ("station", "instrument")} | notes.pop("times")
        rows = len(piece.station.codes)
        numbers = np.resize(piece.numbers.astype(np.int32), rows)
        codes = {role: cells.codes.astype(np.int32, copy=False) for role, cells in keys.items()}
        tables.append(pa.table({"numbers": numbers} | codes | piece.values))
        notes["texts"] = {role: cells.texts for role, cells in keys.items()}
        notes["layout"] = piece.layout.model_dump(mode="json", exclude_defaults=True)
        notes["places"] = {label: astuple(place) for label, place in piece.places.items()}
        pieces.append(
            notes | {"rows": rows, "numbers": len(piece.numbers), "values": [*piece.values]}
        )
    table = pa.concat_tables(tables, promote_options="default")
    return table, vars(contents) | {"pieces": pieces, "entries": [*map(astuple, contents.entries)]}


def _restored(table: pa.Table, said: dict[str, Any]) -> Contents:
    pieces, start = [], 0
    for notes in said.pop("pieces"):
        rows = table.slice(start, notes.pop("rows"))
        start += len(rows)
        keys = {role: Cells(rows[role].to_numpy(), t) for role, t in notes.pop("texts").items()}
        notes |= {
            "layout": TableLayout(**notes["layout"]),
            "family": tuple(notes["family"]),
            "numbers": rows["numbers"][: notes["numbers"]].to_numpy(),
            "station": keys.pop("station"),
            "instrument": keys.pop("instrument"),
            "times": keys,
            "values": {name: rows[name].to_numpy() for name in notes["values"]},
            "places": {label: Place(*place) for label, place in notes["places"].items()},
        }
        pieces.append(Piece(**notes))
    entries = [
        Entry(station, Place(*place) if place else None, where, names)
        for station, place, where, names in said.pop("entries")
    ]
    return Contents(pieces, entries, **said)
