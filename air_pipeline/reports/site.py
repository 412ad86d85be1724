"""The folder of pages. Writing one also renews the index, and the tabs of the pages beside it."""

import re
from collections.abc import Mapping
from html import unescape
from itertools import takewhile
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from air_pipeline import __version__
from air_pipeline.atomic import write_bytes
from air_pipeline.networks.schema import Network
from air_pipeline.reports import words
from air_pipeline.reports.downloads import write_downloads
from air_pipeline.reports.figures.figure import TALLEST
from air_pipeline.reports.page import Page
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts

TABS = {  # by the name of the file
    "forecast": "Forecast",
    "verification": "Verification",
    "data-quality": "Data quality",
    "evaluation": "Evaluation",
    "evaluation-folds": "Evaluation on folds",
    "ablation": "Ablations",
    "ablation-folds": "Ablations on folds",
}
TAB_BAR = re.compile(r'<nav class="tabs".*?</nav>', re.DOTALL)
META = re.compile(r'<meta name="([\w-]+)" content="([^"]*)">')

TEMPLATES = Environment(
    loader=PackageLoader("air_pipeline.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"version": __version__, "tabs": TABS, "words": words, "tallest": TALLEST}
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def page_path(home: Home, network: Network, name: str) -> Path:
    return home.reports / network.name / f"{name}.html"


def publish(home: Home, page: Page, path: Path) -> Facts:
    write_downloads(page, path.with_suffix(""))
    html = TEMPLATES.get_template("page.html").render(page=page, folder=path.stem)
    with home.lock("pages"):  # so that the last to write sees every page
        pages = _pages_in(path.parent) | {path.stem: path}
        for name, file in pages.items():
            before = html if file == path else file.read_text(encoding="utf-8")
            bar = TEMPLATES.get_template("tabs.html").render(present=pages, current=name)
            if (after := TAB_BAR.sub(bar, before, count=1)) != before or file == path:
                write_bytes(file, after.encode())
        _write_index(home)
    facts: Facts = {"file": path.relative_to(home.root).as_posix(), "verdict": page.verdict}
    return facts | ({"plot": page.plot.data_uri(page.title)} if page.plot else {})


def _write_index(home: Home) -> None:
    networks = {
        folder.name: {name: _meta(file) for name, file in pages.items()}
        for folder in sorted(home.reports.glob("*/"))
        if (pages := _pages_in(folder))
    }
    html = TEMPLATES.get_template("index.html").render(networks=networks)
    write_bytes(home.reports / "index.html", html.encode())


def _pages_in(folder: Path) -> dict[str, Path]:
    return {name: file for name in TABS if (file := folder / f"{name}.html").exists()}


def _meta(file: Path) -> Mapping[str, str]:
    """What a page says of itself in its head. Those of release 0.1 say nothing."""
    with file.open(encoding="utf-8") as lines:
        head = "".join(takewhile(lambda line: not line.startswith("<style>"), lines))
    return {name: unescape(content) for name, content in META.findall(head)}
