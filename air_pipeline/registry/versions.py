"""Changing the registry. A network is one registered model, and its champion is an alias."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import mlflow.pyfunc
from mlflow.entities.model_registry import RegisteredModel

from air_pipeline import __version__
from air_pipeline.registry.artifacts import ROOT, home_artifacts
from air_pipeline.registry.client import client, tracking_uri
from air_pipeline.registry.roster import CHAMPION, WAS_CHAMPION, Roster, Version
from air_pipeline.store.fits import Fit, files_of
from air_pipeline.store.home import Home

PINNED = "pinned"
MAX_VERSIONS = 10_000  # in one reply


def register(home: Home, fit: Fit) -> int:
    """Log the fit's model to its run and give it a version, or return the one that it has."""
    registry = client(home)
    with home.lock(f"{fit.network}/registry"):
        if not _registered_model(home, fit.network):
            registry.create_registered_model(fit.network)
        if found := registry.search_model_versions(f"run_id = '{fit.run_id}'"):
            return int(found[0].version)

        source = f"{ROOT}/{fit.network}/{fit.run_id}/artifacts/model"
        with tempfile.TemporaryDirectory() as scratch:
            mlflow.pyfunc.save_model(
                scratch,
                loader_module="air_pipeline.registry.serving",
                data_path=str(files_of(home, fit).model),
                pip_requirements=[f"air-pipeline>={__version__}"],
            )
            home_artifacts(source, tracking_uri(home)).log_artifacts(scratch)
        tags = {
            "model": fit.model,
            "fit": fit.key,
            "budget": fit.budget,
            "seed": str(fit.seed),
            "split": fit.split,
            "data": fit.data,
            "learned_until": fit.learned_until,
            "validation_mae": f"{fit.validation_mae:.3f}",
            "validation_crps": f"{fit.validation_crps:.3f}",
        }
        return int(registry.create_model_version(fit.network, source, fit.run_id, tags).version)


def read_roster(home: Home, network: str) -> Roster:
    """Versions that were registered by other means are left out."""
    if not (model := _registered_model(home, network)):
        return Roster(network=network)
    versions = [
        Version(
            number=int(found.version),
            run_id=str(found.run_id),
            folder=Path(urlsplit(str(found.source)).path.lstrip("/"), "data", "model"),
            tags=found.tags,
        )
        for found in client(home).search_model_versions(f"name = '{network}'", MAX_VERSIONS)
        if "fit" in found.tags
    ]
    return Roster(
        network=network,
        versions={v.number: v for v in sorted(versions, key=lambda version: version.number)},
        aliases=model.aliases,
        is_pinned=model.tags.get(PINNED) == "true",
    )


def set_alias(home: Home, network: str, alias: str, version: int) -> None:
    if alias == CHAMPION:
        tag_version(home, network, version, {WAS_CHAMPION: "true"})
    client(home).set_registered_model_alias(network, alias, str(version))


def tag_version(home: Home, network: str, version: int, tags: Mapping[str, str]) -> None:
    for key, value in tags.items():
        client(home).set_model_version_tag(network, str(version), key, value)


def set_pinned(home: Home, network: str, is_pinned: bool) -> None:
    client(home).set_registered_model_tag(network, PINNED, str(is_pinned).lower())


def delete_version(home: Home, network: str, version: int) -> None:
    client(home).delete_model_version(network, str(version))


def _registered_model(home: Home, network: str) -> RegisteredModel | None:
    registry = client(home)
    exists = registry.search_registered_models(f"name = '{network}'")
    return registry.get_registered_model(network) if exists else None
