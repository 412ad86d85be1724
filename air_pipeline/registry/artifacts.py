"""An artifact location that moves with the home.

MLflow stores artifact paths absolute. Ours are `air-pipeline:/artifacts/...` instead, and this
MLflow plug-in finds them beside whichever database they were read from, or else, as with a
server, in the home.
"""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

ROOT = "air-pipeline:/artifacts"
SQLITE = "sqlite:///"


def home_artifacts(
    artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
) -> "ArtifactRepository":
    # MLflow loads this module while it is itself half imported, and in every program that uses it.
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
    from mlflow.utils.uri import validate_path_is_safe

    from air_pipeline.store.home import Home

    stores = filter(None, [tracking_uri, registry_uri, mlflow.get_tracking_uri()])
    files = [Path(unquote(uri.removeprefix(SQLITE))) for uri in stores if uri.startswith(SQLITE)]
    folder = next((file.parent for file in files if file.is_file()), Home.locate().mlflow)
    path = folder / validate_path_is_safe(urlsplit(artifact_uri).path.lstrip("/"))
    return LocalArtifactRepository(path.resolve().as_uri(), tracking_uri, registry_uri)
