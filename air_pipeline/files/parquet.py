"""A Parquet file as a sheet."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from air_pipeline.files.cells import tidy
from air_pipeline.files.containers import Member
from air_pipeline.files.limits import require_within
from air_pipeline.files.sheets import TOP_ROWS, Body, Sheet, refusing_damage


class Parquet(Sheet):
    def __init__(self, member: Member) -> None:
        self.member = member
        with pq.ParquetFile(member.path) as file:
            fields, rows = file.schema_arrow, file.metadata.num_rows
            require_within("columns", len(fields), str(self), "Split the file.")
            require_within("cells in a table", rows * len(fields), str(self), "Split the file.")
            self.names = [field.name for field in fields if not pa.types.is_nested(field.type)]
            first = next(file.iter_batches(TOP_ROWS, columns=self.names), None)
        texts = [column.cast(pa.string()).to_pylist() for column in first.columns] if first else []
        rows_on_top = [self.names, *zip(*texts, strict=True)]
        self.top = [[tidy(cell or "") for cell in row] for row in rows_on_top]

    def body(self, start: int, width: int, wanted: Sequence[int]) -> Body:
        names = [self.names[position] for position in wanted]
        with (
            refusing_damage(self.member),
            pq.ParquetFile(self.member.path, read_dictionary=names) as file,
        ):
            table = file.read(names)[max(start - 1, 0) :]
        numbers = np.arange(len(table), dtype=np.int32) + max(start, 1)
        return Body(dict(zip(wanted, table.columns, strict=True)), numbers, np.zeros(0, int))
