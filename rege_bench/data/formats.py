"""The field's binary formats: Nettack's npz and MATLAB's mat. Neither is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from rege_bench.data.base import Data, from_matrices
from rege_bench.errors import RegeError


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except RegeError as error:
        raise RegeError(f"{path}: {error}") from error
    except (
        OSError, ValueError, KeyError, TypeError, IndexError, EOFError, NotImplementedError,
        zipfile.BadZipFile, zlib.error, scipy.io.matlab.MatReadError,
    ) as error:  # fmt: skip
        raise RegeError(f"{path} is not {kind}: {error}") from error


def read_npz(path: Path, *, weighted: bool) -> Data:
    """Nettack's layout, or a single matrix from `scipy.sparse.save_npz`."""
    with _reading(path, "a readable npz graph"), path.open("rb") as file:
        arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)

        def matrix(prefix: str) -> sp.csr_array:
            data, indices, indptr, shape = (
                arrays[prefix + part] for part in ("data", "indices", "indptr", "shape")
            )
            result = sp.csr_array((data, indices, indptr), shape=shape)
            result.check_format()
            return result

        if "adj_data" not in arrays:
            return from_matrices(sp.load_npz(path), None, None, weighted=weighted)
        features = matrix("attr_") if "attr_data" in arrays else arrays.get("attr_matrix")
        return from_matrices(matrix("adj_"), features, arrays.get("labels"), weighted=weighted)


def read_mat(path: Path, *, weighted: bool, label_is_anomaly: bool = False) -> Data:
    """The variables `Network`, and optionally `Attributes` and `Label`."""
    with _reading(path, "a mat file with a variable Network"):
        found = scipy.io.loadmat(path, spmatrix=False)
        data = from_matrices(
            found["Network"],
            found.get("Attributes"),
            None if label_is_anomaly else found.get("Label"),
            weighted=weighted,
        )
        return replace(data, anomalies=found["Label"].ravel() > 0) if label_is_anomaly else data
