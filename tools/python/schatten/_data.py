"""Arrays, sparse matrices and DataFrames as the bytes of files that the readers know."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import config_context
from sklearn.utils import check_array


@dataclass
class Content:
    data: memoryview
    format: str
    #: Of columns whose format has no place for them.
    names: list[str] = field(default_factory=list)
    has_words: bool = False


def names_of(X: Any) -> list[str]:
    columns = list(X.columns) if isinstance(X, pd.DataFrame) else []
    return columns if all(isinstance(name, str) for name in columns) else []


def _is_words(column: Any) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return not pd.api.types.is_numeric_dtype(column) and any(isinstance(cell, str) for cell in column)


def _quoted(word: Any) -> str:
    return "'" + str(word).translate({ord("\\"): "\\\\", ord("'"): "\\'", 10: "\\n", 13: "\\r"}) + "'"


def _as_arff(frame: Any) -> Content:
    """ARFF declares its categories, so a fold of a Categorical keeps those that it happens to lack."""
    header, cells = ["@relation X"], []
    for name, (_, column) in zip(names_of(frame) or [""] * frame.shape[1], frame.items()):
        if _is_words(column):
            categorical = column.astype("category").cat
            words = [_quoted(word) for word in categorical.categories]
            header.append(f"@attribute {_quoted(name)} {{{','.join(words)}}}")
            cells.append(np.array([*words, "?"], dtype=object)[categorical.codes])
        else:
            header.append(f"@attribute {_quoted(name)} numeric")
            numbers = column.to_numpy(float, na_value=np.nan)
            cells.append(np.where(np.isnan(numbers), "?", numbers.astype(str)))
    text = "\n".join([*header, "@data", *map(",".join, zip(*cells)), ""])
    return Content(memoryview(text.encode("utf-8-sig")), "arff",
                   has_words=any(_is_words(column) for _, column in frame.items()))


def content_of(X: Any, names_inside: bool = False) -> Content:
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        X = np.where(X.mask, np.nan, X.data if X.dtype.kind in "biuf" else X.data.astype(object))
    if not isinstance(X, pd.DataFrame) and not scipy.sparse.issparse(X):
        X = np.asarray(X)
        if X.dtype.kind in "OSU" and X.ndim == 2:
            X = pd.DataFrame(X.astype(str) if X.dtype.kind == "S" else X)
    names = names_of(X)
    if isinstance(X, pd.DataFrame):
        if (names and names_inside) or any(_is_words(column) for _, column in X.items()):
            return _as_arff(X)
        if X.size and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in X.dtypes):
            X = X.sparse.to_coo()
        elif not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in X.dtypes):
            X = X.astype(object).to_numpy(na_value=np.nan).astype(float)
    # The readers judge NaN, with their own advice.
    with config_context(assume_finite=True):
        X = check_array(X, accept_sparse="csr", allow_nd=True)
    stream = io.BytesIO()
    if scipy.sparse.issparse(X):
        scipy.sparse.save_npz(stream, X, compressed=False)
        return Content(stream.getbuffer(), "npz", names)
    np.save(stream, X, allow_pickle=False)
    return Content(stream.getbuffer(), "npy", names)


def table_of(cells: Any, words: list[list[str]]) -> Any:
    """The library's rows, in which a word is its place among its column's, as a DataFrame."""
    return pd.DataFrame({place: pd.Categorical.from_codes(column.astype(int), own) if own else column
                         for place, (column, own) in enumerate(zip(cells.T, words))})
