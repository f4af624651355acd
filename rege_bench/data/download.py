"""Published files: from a mirror, the cache or a pinned URL, and always checked by hash."""

import csv
import hashlib
import logging
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rege_bench.errors import RegeError, require
from rege_bench.storage import cache_folder

RETRIES = 3  # pooch waits one second before the first, and a second more before each other.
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
        self._download(cached)
        return cached

    def _download(self, target: Path) -> None:
        import pooch
        import requests

        pooch.get_logger().setLevel(logging.WARNING)
        downloads = pooch.Pooch(
            target.parent,
            base_url="",
            registry={target.name: self.hash if self.hash.startswith("sha256:") else None},
            urls={target.name: self.url},
            retry_if_failed=RETRIES,
        )
        downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=(3, 20))
        corrupt = f"The download of {self.url} is corrupt. Try again later."
        try:
            target.unlink(missing_ok=True)
            downloads.fetch(target.name, downloader=downloader)
        except requests.RequestException as error:
            raise RegeError(self._advice(error)) from error
        except ValueError as error:
            raise RegeError(corrupt) from error
        except OSError as error:
            raise RegeError(f"Cannot write {target}: {error.strerror or error}.") from error
        if not self.matches(target):  # pooch cannot check a git blob's hash.
            target.unlink()
            raise RegeError(corrupt)

    def _advice(self, error: Any) -> str:
        import requests

        mirror = f"point REGE_BENCH_MIRROR at a folder that holds {self.path}"
        failed = f"Cannot download {self.url} in {RETRIES + 1} tries"
        if error.response is not None:
            answer = f"{error.response.status_code} {error.response.reason}"
            return f"{failed}: the server answers {answer}. Try again later, or {mirror}."
        if isinstance(error, requests.exceptions.ChunkedEncodingError):
            return f"{failed}: the transfer is cut off. Try again later, or {mirror}."
        return (
            f"{failed}: the server cannot be reached. Without a network, {mirror}, or use an"
            " embedded graph: dataset=synthetic or dataset=karate."
        )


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
