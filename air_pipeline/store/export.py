"""Writing a table for other programs, in the format that the file's name asks for."""

from pathlib import Path

from duckdb import DuckDBPyRelation

from air_pipeline.atomic import replacing
from air_pipeline.errors import UserError

# A spreadsheet would run such a cell as a formula, unless it is only a number.
FORMULA = r"^\s*[=+\-@]|^[\t\r]"
SUFFIXES = (".csv", ".parquet", ".json", ".geojson")
ROWS_AT_ONCE = 50_000


def require_format(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(
            f"Cannot tell which format {path} should be. End it in .csv or .parquet, or in .json "
            "or .geojson."
        )


def export(rows: DuckDBPyRelation, path: Path) -> None:
    """Rows for GeoJSON have the column `geometry`."""
    require_format(path)
    with replacing(path) as scratch:
        match path.suffix.lower():
            case ".csv":
                spreadsheet_safe(rows).write_csv(str(scratch))
            case ".parquet":
                rows.write_parquet(str(scratch), compression="zstd")
            case ".json":
                _write_array(rows.project(f"to_json({_record(rows)})"), scratch, "[", "]")
            case ".geojson":
                feature = (
                    f"type := 'Feature', geometry := geometry::JSON, properties := {_record(rows)}"
                )
                head = '{"type": "FeatureCollection", "features": ['
                _write_array(rows.project(f"to_json(struct_pack({feature}))"), scratch, head, "]}")


def _record(rows: DuckDBPyRelation) -> str:
    """SQL for a row as a struct, with times in ISO 8601 and floats in their shortest digits."""
    spellings = {
        "TIMESTAMP WITH TIME ZONE": "strftime({}, '%Y-%m-%dT%H:%M:%SZ')",
        "FLOAT": "{}::VARCHAR::DOUBLE",
    }
    fields = [
        f"{_quoted(name)} := " + spellings.get(str(kind), "{}").format(_quoted(name))
        for name, kind in zip(rows.columns, rows.types, strict=True)
        if name != "geometry"
    ]
    return f"struct_pack({', '.join(fields)})"


def _write_array(items: DuckDBPyRelation, path: Path, head: str, tail: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(head)
        for number, batch in enumerate(items.to_arrow_reader(ROWS_AT_ONCE)):
            file.write("," * bool(number) + "\n" + ",\n".join(batch.column(0).to_pylist()))
        file.write(f"\n{tail}\n")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def spreadsheet_safe(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """Put an apostrophe before any text that a spreadsheet would take for a formula."""
    columns = []
    for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), start=1):
        cell = f"#{position}"
        if kind == "VARCHAR":
            is_formula = (
                f"regexp_matches({cell}, '{FORMULA}') AND TRY_CAST({cell} AS DOUBLE) IS NULL"
            )
            cell = f"CASE WHEN {is_formula} THEN '''' || {cell} ELSE {cell} END"
        columns.append(f"{cell} AS {_quoted(name)}")
    return rows.project(", ".join(columns))
