"""The home's untouched copies of a user's files. A changed file becomes a further version.

They lie at `<folder>/<batch>/<place in the list>-<hash of the given path>/<name>`.
"""

import filecmp
import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from air_pipeline.atomic import write_json
from air_pipeline.files.account import Account
from air_pipeline.files.cache import version_of
from air_pipeline.files.containers import Member, by_name, files_at, require_readable_size

INCOMING = ".incoming"
Original = tuple[str, PurePosixPath]  # the hash of the given path, and the name under it


@dataclass(frozen=True)
class Copies:
    folder: Path

    def members(self) -> list[Member]:
        """Every version, the oldest first, so that later readings revise earlier ones."""
        return [member for _, member in self._versions()]

    @contextmanager
    def updated(self, paths: Sequence[Path]) -> Iterator[dict[Member, Member]]:
        """Copy what is new or changed, and yield the copies, each with its original.

        They stay if the block succeeds.
        """
        for left in self.folder.glob(f"{INCOMING}*"):
            shutil.rmtree(left, ignore_errors=True)
        last = max((int(batch.name) for batch in self.folder.glob("[0-9]*")), default=0)
        incoming = self.folder / f"{INCOMING}{last + 1:06}"
        originals: dict[Path, Member] = {}
        try:
            for given, member in self._changed(paths):
                require_readable_size(member)
                copy = incoming / given / member.name
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(member.path, copy)
                originals[copy] = member
            yield {member: originals[member.path] for _, member in _batch(incoming)}
            if incoming.exists():
                incoming.rename(self.folder / lasting_path(Path(incoming.name)))
        finally:
            shutil.rmtree(incoming, ignore_errors=True)

    def prune(self, covers: Callable[[Member, Member], bool]) -> None:
        """Delete a version if the newest batch has a successor that `covers(new, old)`."""
        newest = max(self.folder.glob("[0-9]*"))
        before: dict[Original, Member] = {}
        for original, member in self._versions():
            old = before.get(original)
            if old and member.path.is_relative_to(newest) and covers(member, old):
                old.path.unlink()
                for parent in old.path.parents:
                    if any(parent.iterdir()):
                        break
                    parent.rmdir()
            before[original] = member

    def _changed(self, paths: Sequence[Path]) -> Iterator[tuple[str, Member]]:
        """The originals that differ from their latest copies, and the folder for each.

        One that was written again with the same content is noted, and so compared only once.
        """
        ledger = self.folder / ".unchanged.json"
        noted = json.loads(ledger.read_bytes()) if ledger.exists() else {}
        latest, unchanged = dict(self._versions()), {}
        for position, path in enumerate(paths):
            key = hashlib.sha256(bytes(path)).hexdigest()[:12]
            for member in files_at(path, Account()) if path.exists() else []:
                held, version = latest.get((key, member.name)), version_of(member.path)
                if held and version == version_of(held.path):
                    continue
                copy = ascii(held and held.path.relative_to(self.folder).as_posix())
                if held and (noted.get(copy) == version or filecmp.cmp(member.path, held.path)):
                    unchanged[copy] = version
                else:
                    yield f"{position:06}-{key}", member
        if unchanged != noted:
            write_json(ledger, unchanged)

    def _versions(self) -> Iterator[tuple[Original, Member]]:
        for batch in sorted(self.folder.glob("[0-9]*")):
            yield from _batch(batch)


def lasting_path(path: Path) -> str:
    """Where a copy lies once its batch has been accepted."""
    return "/".join(part.removeprefix(INCOMING) for part in path.parts)


def _batch(folder: Path) -> Iterator[tuple[Original, Member]]:
    for given in sorted(folder.glob("[0-9]*")):
        files = (file for file in given.rglob("[!.]*") if file.is_file())
        for file in sorted(files, key=lambda file: by_name(file.as_posix())):
            name = PurePosixPath(file.relative_to(given).as_posix())
            yield (given.name.partition("-")[2], name), Member(name, file)
