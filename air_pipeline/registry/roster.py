"""A network's registered versions, remembered so that reading them need not import MLflow."""

from pathlib import Path

from pydantic import BaseModel

from air_pipeline.errors import UserError
from air_pipeline.registry.location import local_database
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Stamp

CHAMPION, CHALLENGER = "champion", "challenger"
WAS_CHAMPION = "was_champion"


class Version(BaseModel, frozen=True):
    number: int
    run_id: str
    folder: Path  # within the home's MLflow folder, as `load_model` reads it
    tags: dict[str, str]

    @property
    def model(self) -> str:
        return self.tags["model"]

    @property
    def fit(self) -> str:
        return self.tags["fit"]

    @property
    def learned_until(self) -> str:
        return self.tags["learned_until"]


class Roster(BaseModel, frozen=True):
    network: str
    versions: dict[int, Version] = {}
    aliases: dict[str, int] = {}
    is_pinned: bool = False

    def version(self, number: int) -> Version:
        if number not in self.versions:
            raise UserError(
                f"{self.network} has no version {number}. "
                f"`air-pipeline models {self.network}` lists them."
            )
        return self.versions[number]

    @property
    def champion(self) -> Version:
        if CHAMPION not in self.aliases:
            raise UserError(
                f"{self.network} has no champion yet. Run `air-pipeline run {self.network}` first."
            )
        return self.version(self.aliases[CHAMPION])


def roster(home: Home, network: str) -> Roster:
    """MLflow is asked again whenever its database file has changed, whoever changed it."""

    def ask() -> Facts:
        from air_pipeline.registry.versions import read_roster

        return read_roster(home, network).model_dump(mode="json")

    database = local_database(home)
    if database is None or not database.exists():
        return Roster(**ask()) if database is None else Roster(network=network)
    state = database.stat()
    stamp = Stamp(home, network, "roster")
    return Roster(**stamp.refresh((state.st_size, state.st_mtime_ns), [], ask).facts)
