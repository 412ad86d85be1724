"""The files beside a page: its tables as CSV and LaTeX, and its figures as SVG."""

from pathlib import Path

from air_pipeline.atomic import write_bytes
from air_pipeline.reports.page import Page, Picture, Table
from air_pipeline.store.export import export
from air_pipeline.store.views import connect


def write_downloads(page: Page, folder: Path) -> None:
    """The files of an earlier page go."""
    tables = {f"{part.name}.csv": part for part in page.parts if isinstance(part, Table)}
    texts: dict[str, str] = {
        f"{part.name}.svg": part.figure.file(page.title)
        for part in page.parts
        if isinstance(part, Picture)
    }
    if page.is_for_papers:
        texts |= {f"{table.name}.tex": _latex(table, page.title) for table in tables.values()}

    origin = {"data": "simulated"} if page.network.is_simulated else {}
    with connect() as connection:
        for name, table in tables.items():
            rows = table.numbers if "data" in table.numbers else table.numbers.assign(**origin)
            export(connection.from_df(rows), folder / name)
    for name, text in texts.items():
        write_bytes(folder / name, text.encode())
    for file in folder.glob("[!.]*"):
        if file.name not in {*tables, *texts}:
            file.unlink()


def _latex(table: Table, title: str) -> str:
    styler = table.shown.rename_axis(index=None).style.format(escape="latex")
    styler = styler.format_index(escape="latex", axis=0).format_index(escape="latex", axis=1)
    body = styler.to_latex(
        hrules=True, column_format="l" + "r" * table.shown.shape[1], multicol_align="c"
    )
    return f"% {title}: {table.name}. Needs the booktabs package.\n{body}"
