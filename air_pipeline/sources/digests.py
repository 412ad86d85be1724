"""One cached table for many raw files, brought up to date by reading only those that changed."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from air_pipeline.files.cache import Cached, version_of

FILE = "file"
FOLDED_AT_ONCE = 500


def rows_by_file(
    cached: Cached, paths: Sequence[Path], read: Callable[[Sequence[Path]], pa.Table]
) -> pa.Table:
    """What `read(paths)` gives, in the order of the paths, whichever of them come, go or change.

    `read` says in the column `FILE` from which of its paths each row is. It may be given none.
    """
    keys = [f"{path.name} {version_of(path)}" for path in paths]
    held, held_keys = cached.load() or (None, [])
    if held is None or held_keys != keys:
        place, known = {key: number for number, key in enumerate(keys)}, set(held_keys)
        new = [number for number, key in enumerate(keys) if key not in known]
        parts = [_renumbered(read([paths[number] for number in new]), new)]
        if held is not None:
            parts.insert(0, _renumbered(held, [place.get(key, -1) for key in held_keys]))
        held = pa.concat_tables(parts)
        files = held[FILE].to_numpy()
        if (files < 0).any() or (np.diff(files) < 0).any():
            held = held.take(np.argsort(files, kind="stable")[(files < 0).sum() :])
        cached.save(held, keys)
    return held.drop_columns(FILE)


def one_by_one(
    read: Callable[[Path], pa.Table], schema: pa.Schema
) -> Callable[[Sequence[Path]], pa.Table]:
    """A reader for `rows_by_file`, from one of single files whose rows have this schema."""

    def read_all(paths: Sequence[Path]) -> pa.Table:
        tables = [read(path) for path in paths]
        files = np.arange(len(paths), dtype=np.int32).repeat([len(table) for table in tables])
        return pa.concat_tables([schema.empty_table(), *tables]).append_column(FILE, [files])

    return read_all


def folded(
    cached: Cached,
    paths: Sequence[Path],
    start: pa.Table,
    fold: Callable[[pa.Table, Iterable[Path]], pa.Table],
) -> pa.Table:
    """`fold(start, paths)`, for files that are never rewritten and are added at the end.

    Folding the files in several goes must give what one go gives.
    """
    names = [path.name for path in paths]
    held, held_names = cached.load() or (start, [])
    if names[: len(held_names)] != held_names:
        held, held_names = start, []
    if len(names) > len(held_names):
        for first in range(len(held_names), len(names), FOLDED_AT_ONCE):
            held = fold(held, paths[first : first + FOLDED_AT_ONCE])
        cached.save(held, names)
    return held


def _renumbered(table: pa.Table, numbers: Sequence[int]) -> pa.Table:
    files = np.array(numbers, np.int32)[table[FILE].to_numpy()]
    return table.drop_columns(FILE).append_column(FILE, [files])
