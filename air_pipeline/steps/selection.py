"""Which fits each model asset and study last stood for. Reports and the champion follow these."""

from pydantic import BaseModel

from air_pipeline.models.catalog import catalog
from air_pipeline.models.studies import STUDIES
from air_pipeline.store.fits import Fit, FitFiles
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Stamp


class Selection(BaseModel):
    data: str  # fingerprint of the windows
    order: str = ""  # fingerprint of what was asked of a model
    keys: dict[str, list[str]] = {}  # of fits, by the contestant's label
    skipped: str = ""  # why the model could not run

    def fits(self, home: Home, network: str) -> dict[str, list[Fit]]:
        return {
            label: [FitFiles(home, network, key).read() for key in keys]
            for label, keys in self.keys.items()
        }


def selection_stamp(home: Home, network: str, kind: str, name: str, folds: bool) -> Stamp:
    return Stamp(home, network, f"{kind}/{name}{'-folds' * folds}")


def current_models(home: Home, network: str, folds: bool) -> dict[str, Selection]:
    return _current(home, network, "models", list(catalog()), folds)


def current_studies(home: Home, network: str, folds: bool) -> dict[str, Selection]:
    return _current(home, network, "studies", list(STUDIES), folds)


def current_model_fits(home: Home, network: str, folds: bool) -> dict[str, list[Fit]]:
    selections = current_models(home, network, folds).values()
    return {name: fits for s in selections for name, fits in s.fits(home, network).items()}


def _current(
    home: Home, network: str, kind: str, names: list[str], folds: bool
) -> dict[str, Selection]:
    """Selections made on older data are left out: their targets are not the same."""
    data = Stamp(home, network, "windows").facts()["fingerprint"]
    stamps = {name: selection_stamp(home, network, kind, name, folds) for name in names}
    made = {
        name: Selection(**stamp.facts()) for name, stamp in stamps.items() if stamp.path.exists()
    }
    return {name: selection for name, selection in made.items() if selection.data == data}
