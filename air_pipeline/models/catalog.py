"""The models by name. Listing them imports none, and so does not import torch."""

import ast
import hashlib
import inspect
import pkgutil
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING

from air_pipeline.errors import UserError

if TYPE_CHECKING:
    from air_pipeline.models.contract import Forecaster

PLUGIN_GROUP = "air_pipeline.models"
BASELINES = ("persistence", "climatology")  # in every table


@dataclass(frozen=True)
class Entry:
    target: str  # module:class
    summary: str
    library: str = "pytorch"


def _ours(target: str, summary: str, library: str = "pytorch") -> Entry:
    return Entry(f"air_pipeline.models.{target}", summary, library)


BUILT_IN = {
    "persistence": _ours("persistence:Persistence", "The latest reading, repeated.", "numpy"),
    "climatology": _ours("climatology:Climatology", "The mean by station and hour.", "numpy"),
    "ridge": _ours("ridge:Ridge", "Ridge regression on log history.", "numpy"),
    "plume": _ours("plume.forecaster:Plume", "A mass balance driven by the weather to come."),
    "stff": _ours("stff:Stff", "Spatio-temporal feature fusion over a directed graph."),
    "msdgnn": _ours("msdgnn.forecaster:Msdgnn", "Multi-scale graph network with groups."),
    "lstm": _ours("lstm:Lstm", "An LSTM that reads each station alone."),
    "agcrn": _ours("agcrn:Agcrn", "A GRU on a learned graph, with weights per station."),
    "dgcrn": _ours("dgcrn:Dgcrn", "A GRU on a graph generated at every step."),
    "informer": _ours("informer:Informer", "A Transformer with sparse attention."),
    "autoformer": _ours("autoformer:Autoformer", "Decomposition and auto-correlation."),
    "crossformer": _ours("crossformer:Crossformer", "Attention across time and stations."),
    "airphynet": _ours("airphynet:AirPhyNet", "Latent diffusion and advection. Needs wind."),
    "lightgbm": _ours("lightgbm.forecaster:LightGbm", "Boosted trees on features.", "lightgbm"),
    "nhits": _ours("nhits:Nhits", "neuralforecast's NHITS, with weather. An optional extra."),
    "chronos": _ours("chronos:Chronos", "Chronos-2, pretrained, zero-shot. An optional extra."),
    "cams": _ours("cams:Cams", "The CAMS model's PM2.5, as it comes. Needs that feed.", "numpy"),
}


@cache
def catalog() -> dict[str, Entry]:
    """The built-in models, then those that other packages register."""
    plugins = {
        point.name: Entry(point.value, f"A plug-in model, {point.value}.", "python")
        for point in entry_points(group=PLUGIN_GROUP)
        if point.name not in BUILT_IN
    }
    return BUILT_IN | plugins


def require_known(name: str) -> None:
    if name not in catalog():
        raise UserError(f"There is no model {name!r}. Choose from: {', '.join(catalog())}.")


def model_class(name: str) -> "type[Forecaster]":
    require_known(name)
    return pkgutil.resolve_name(catalog()[name].target)


@cache
def code_fingerprint(name: str) -> str:
    """Changes with the code of the model or its training, so that an edit leads to a new fit."""
    module = (
        _file_of(BUILT_IN[name].target)
        if name in BUILT_IN
        else Path(inspect.getfile(model_class(name)))
    )
    code = "".join(map(_code_of, sorted(_with_imports(module))))
    return hashlib.sha256(code.encode()).hexdigest()[:12]


def _with_imports(module: Path) -> set[Path]:
    """The module, and those of `models` and `training` that it imports, directly or not."""
    found, pending = set(), [module]
    while pending:
        if (path := pending.pop()).is_file() and path not in found:
            found.add(path)
            pattern = r"from (air_pipeline\.(?:models|training)\.[\w.]+)"
            pending += map(_file_of, re.findall(pattern, path.read_text(encoding="utf-8")))
    return found


def _file_of(target: str) -> Path:
    return (
        Path(__file__).parents[2].joinpath(*target.partition(":")[0].split(".")).with_suffix(".py")
    )


@cache
def _code_of(module: Path) -> str:
    """Without its comments and layout."""
    return ast.unparse(ast.parse(module.read_bytes()))
