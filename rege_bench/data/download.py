"""Published files: from a mirror, the cache or a pinned URL, and always checked by hash."""

import csv
import hashlib
import logging
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rege_bench.errors import RegeError, require
from rege_bench.storage import atomically, cache_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteFile:
    """`path` is owner/repository/file, which is also the file's place in a mirror."""

    path: str
    url: str
    hash: str

    def matches(self, file: Path) -> bool:
        kind, _, expected = self.hash.partition(":")
        content = file.read_bytes()
        if kind == "git-blob":
            return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
        return hashlib.sha256(content).hexdigest() == expected

    def fetch(self) -> Path:
        mirror = os.environ.get("REGE_BENCH_MIRROR")
        if mirror and (mirrored := Path(mirror, self.path)).is_file():
            require(
                self.matches(mirrored),
                f"{mirrored} is corrupt: its hash is not the published file's. "
                f"Replace it with {self.url}, or unset REGE_BENCH_MIRROR.",
            )
            return mirrored
        cached = cache_folder() / "downloads" / self.path
        if cached.is_file():
            if self.matches(cached):
                return cached
            log.warning("The cached download %s is corrupt, so it is fetched again.", cached)
        with atomically(cached) as scratch:
            self._download(scratch)
            require(self.matches(scratch), f"The download of {self.url} is corrupt. Try again.")
        return cached

    def _download(self, target: Path) -> None:
        import pooch
        import requests

        try:
            download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=(3, 20))
            download(self.url, str(target), None)
        except requests.RequestException as error:
            reason = type(error).__name__ if error.response is None else error.response.reason
            raise RegeError(
                f"Cannot download {self.url} ({reason}). Without a network, point "
                f"REGE_BENCH_MIRROR at a folder that holds {self.path}, or use an embedded graph: "
                "dataset=synthetic or dataset=karate."
            ) from error


@cache
def catalogue() -> dict[str, RemoteFile]:
    files = {}
    with Path(__file__).with_name("catalogue.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            owner, repository, inner = row["path"].split("/", 2)
            url = f"https://raw.githubusercontent.com/{owner}/{repository}/{row['commit']}/{inner}"
            files[row["path"]] = RemoteFile(row["path"], url, row["hash"])
    return files


def fetch(path: str) -> Path:
    return catalogue()[path].fetch()
