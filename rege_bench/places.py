"""Folders that lie beside the package in a checkout, and inside it once it is installed."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "conf").is_dir()
CONF = PACKAGE / "conf" if INSTALLED else PACKAGE.parent / "conf"
REFERENCE = PACKAGE / "reference" if INSTALLED else PACKAGE.parent / "results" / "reference"
