"""Writes a matrix in every format that Schatten reads, through other people's libraries where there is one.

    python3 writers.py FOLDER     writes seeds for the fuzzer
"""

import gzip
import io
import struct
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse


def saved(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def idx(array, code=0x0E):
    stored = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}[code]
    return struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape) + array.astype(stored).tobytes()


def number(value):
    return str(int(value)) if value == int(value) else repr(float(value))


def table(matrix, delimiter=","):
    return "".join(delimiter.join(map(number, row)) + "\n" for row in matrix).encode()


def pairs(matrix, base, lead):
    rows = ([f"{column + base}:{number(row[column])}" for column in np.flatnonzero(row)] for row in matrix)
    return "".join(" ".join([str(lead(row)), *row]) + "\n" for row in rows).encode()


def uci(matrix):
    entries = [f"{i + 1} {j + 1} {number(matrix[i, j])}" for i, j in np.argwhere(matrix)]
    return "\n".join([*map(str, matrix.shape), str(len(entries)), *entries, ""]).encode()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def matlab_hdf5(variables, **storage):
    """As MATLAB's save -v7.3 lays it out."""
    def add(parent, name, value):
        kind = "double"
        if isinstance(value, dict):
            entry, kind = parent.create_group(name), "struct"
            for field, content in value.items():
                add(entry, field, content)
        elif scipy.sparse.issparse(value):
            entry, value = parent.create_group(name), value.tocsc()
            entry.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            entry["data"] = value.data.astype(float)
            entry["ir"], entry["jc"] = value.indices.astype("u8"), value.indptr.astype("u8")
        else:
            kind = {"float64": "double", "float32": "single", "bool": "logical"}.get(value.dtype.name)
            kind = kind or value.dtype.name
            stored = value.T.astype("u1" if kind == "logical" else value.dtype)
            entry = parent.create_dataset(name, data=stored, **storage)
        entry.attrs["MATLAB_class"] = np.bytes_(kind)

    stream = io.BytesIO()
    with h5py.File(stream, "w", userblock_size=512) as file:
        for name, value in variables.items():
            add(file, name, value)
    return b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\0\2IM" + stream.getvalue()[128:]


def hdf5(matrix):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file["group/x"], file["note"] = matrix, "text"
    return stream.getvalue()


def matlab_big_endian(matrix):
    def element(code, content):
        return struct.pack(">II", code, len(content)) + content + bytes(-len(content) % 8)

    parts = [element(6, struct.pack(">II", 6, 0)), element(5, struct.pack(">2i", *matrix.shape)),
             element(1, b"x"), element(9, matrix.astype(">f8").tobytes("F"))]
    return b"MATLAB 5.0 MAT-file".ljust(124) + b"\1\0MI" + element(14, b"".join(parts))


def sparse(matrix, layout="csc"):
    return scipy.sparse.coo_matrix(matrix.astype(float)).asformat(layout)


# name: (the format that Schatten reports, the fuzzer's target, the writer)
WRITERS = {
    "idx": ("idx", "arrays", idx),
    "npy": ("npy", "arrays", lambda m: saved(np.save, m)),
    "npy, Fortran order": ("npy", "arrays", lambda m: saved(np.save, np.asfortranarray(m.astype(">f8")))),
    "npz": ("npz", "arrays", lambda m: saved(np.savez, x=m)),
    "npz, compressed": ("npz", "arrays", lambda m: saved(np.savez_compressed, m, note="text")),
    "csr": ("npz", "arrays", lambda m: saved(scipy.sparse.save_npz, sparse(m, "csr"), compressed=False)),
    "csc": ("npz", "arrays", lambda m: saved(scipy.sparse.save_npz, sparse(m))),
    "coo": ("npz", "arrays", lambda m: saved(scipy.sparse.save_npz, sparse(m, "coo"), compressed=False)),
    "matlab 6": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"x": m, "note": "text"})),
    "matlab 7": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"x": m}, do_compression=True)),
    "matlab, sparse": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"x": sparse(m)})),
    "matlab, field": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"s": {"t": {"x": m}}})),
    "matlab, big-endian": ("matlab", "matlab", matlab_big_endian),
    "matlab 7.3": ("matlab", None, lambda m: matlab_hdf5({"x": m}, compression="gzip")),
    "matlab 7.3, sparse": ("matlab", None, lambda m: matlab_hdf5({"x": sparse(m)})),
    "matlab 7.3, field": ("matlab", None, lambda m: matlab_hdf5({"s": {"x": m}})),
    "hdf5": ("hdf5", None, hdf5),
    "csv": ("csv", "tables", table),
    "csv, zipped": ("csv", "arrays", lambda m: zipped({"table.csv": table(m)})),
    "csv, decimal commas": ("csv", "tables", lambda m: table(m, ";").replace(b".", b",")),
    "tsv": ("tsv", "tables", lambda m: table(m, "\t")),
    "savetxt": ("text", "tables", lambda m: saved(np.savetxt, m)),
    "svmlight": ("svmlight", "corpora", lambda m: pairs(m, 1, lambda row: -1)),
    "svmlight from 0": ("svmlight", "corpora", lambda m: pairs(m, 0, lambda row: "+1 qid:3")),
    "ldac": ("ldac", "corpora", lambda m: pairs(m, 0, len)),
    "uci": ("uci", "corpora", uci),
    "matrix market": ("matrix_market", "corpora", lambda m: saved(scipy.io.mmwrite, sparse(m), precision=17)),
    "matrix market, dense": ("matrix_market", "corpora", lambda m: saved(scipy.io.mmwrite, m, precision=17)),
}

TYPED_TABLES = [b'Title\n\n,a,b\n0,1,"0"\n1,TRUE,1.0\n2,0,1\n',
                b'sep=;\na;b;\r\n1,5;1.234,5;\r\n# c\r\n;;\r\n',
                b'"a" "b"\n"1" 0 1\n"2" 1 -1\n', "a\tb\n1\tx\n0\ty\n".encode("utf-16")]
TEXTS = [b"The first document\nand the second one\n\nna\xc3\xafve caf\xe9 words\n", b"one 3\ntwo 2\n",
         b'b,a\n1,"two\nlines ""here"""\n2,more text\n']
CATEGORIES = [b">a\nAC..-GU\n>b\nACgaNGU*\n", b"# STOCKHOLM 1.0\na MK.\nb MXL\n\na W\nb F\n//\n",
              b"@relation r\n@attribute 'a b' {y,n}\n@attribute x real\n@data\ny,1\n{0 n, 1 ?}\n",
              b",a,b\n0,y,?\n1,n,1.0\n"]


def write_seeds(folder):
    matrix = np.array([[1, 0, 2], [0, 0, 3], [2, 3, 4]])
    seeds = [(target, write(m)) for _, target, write in WRITERS.values() if target
             for m in (matrix, matrix / 2)]
    seeds += [("tables", content) for content in TYPED_TABLES] + [("documents", content) for content in TEXTS]
    seeds += [("categories", content) for content in CATEGORIES]
    seeds += [(target, gzip.compress(content)) for target, content in seeds[::6]]
    for index, (target, content) in enumerate(seeds):
        (folder / target).mkdir(parents=True, exist_ok=True)
        for choice in ([0, 0], [0, 9], [192, 10]) if target == "documents" else ([0, 0],):
            (folder / target / f"seed-{index}-{choice[1]}").write_bytes(bytes(choice) + content)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
