"""Writes a matrix in every format that Schatten reads, through other people's libraries where there is one.

    python3 writers.py FOLDER     writes seeds for the fuzzer
"""

import gzip
import io
import json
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


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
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


def hdf5(matrix, block=None, **storage):
    stream = io.BytesIO()
    with h5py.File(stream, "w", userblock_size=block) as file:
        file.create_dataset("group/x", data=matrix, **storage)
        file["note"] = "text"
    return stream.getvalue()


def anndata(matrix, layout):
    """With a dense embedding beside the sparse X."""
    stream, stored = io.BytesIO(), sparse(matrix, layout)
    with h5py.File(stream, "w") as file:
        file["obsm/X_pca"] = np.full((len(matrix), 2), 0.5)
        file["obs/total"], file["var/total"] = matrix.sum(1), matrix.sum(0)
        for name in ("data", "indices", "indptr"):
            file[f"X/{name}"] = getattr(stored, name)
        file["X"].attrs.update({"encoding-type": f"{layout}_matrix", "shape": matrix.shape})
    return stream.getvalue()


def tenx_hdf5(matrix):
    stream, stored = io.BytesIO(), sparse(matrix.T)
    with h5py.File(stream, "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(stored, name)
        file["matrix/barcodes"] = np.array([b"ACGT"] * len(matrix))
    return stream.getvalue()


def joined_coordinates(matrix):
    """As SciPy saves a coo_array from version 1.13 on."""
    stored = sparse(matrix, "coo")
    return saved(np.savez, coords=[stored.row, stored.col], data=stored.data, format=b"coo",
                 shape=matrix.shape)


def safetensors(arrays, kind="F64"):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, array in arrays.items():
        stored = {"F64": array.astype("<f8"), "F32": array.astype("<f4"), "F16": array.astype("<f2"),
                  "BF16": (array.astype("<f4").view("<u4") >> 16).astype("<u2")}[kind].tobytes()
        header[name] = {"dtype": kind, "shape": array.shape,
                        "data_offsets": [len(body), len(body) + len(stored)]}
        body += stored
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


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
    "idx": ("idx", "idx", idx),
    "npy": ("npy", "npy", lambda m: saved(np.save, m)),
    "npy, Fortran order": ("npy", "npy", lambda m: saved(np.save, np.asfortranarray(m.astype(">f8")))),
    "npz": ("npz", "npz", lambda m: saved(np.savez, x=m)),
    "npz, compressed": ("npz", "npz", lambda m: saved(np.savez_compressed, m, note="text")),
    "csr": ("npz", "npz", lambda m: saved(scipy.sparse.save_npz, sparse(m, "csr"), compressed=False)),
    "csc": ("npz", "npz", lambda m: saved(scipy.sparse.save_npz, sparse(m))),
    "coo": ("npz", "npz", lambda m: saved(scipy.sparse.save_npz, sparse(m, "coo"), compressed=False)),
    "coo, coords": ("npz", "npz", joined_coordinates),
    "matlab 6": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"x": m, "note": "text"})),
    "matlab 7": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"x": m}, do_compression=True)),
    "matlab, sparse": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"x": sparse(m)})),
    "matlab, field": ("matlab", "matlab", lambda m: saved(scipy.io.savemat, {"s": {"t": {"x": m}}})),
    "matlab, big-endian": ("matlab", "matlab", matlab_big_endian),
    "matlab 4": ("matlab", "matlab4", lambda m: saved(scipy.io.savemat, {"x": m, "a": "text"}, format="4")),
    "matlab 4, sparse": ("matlab", "matlab4",
                         lambda m: saved(scipy.io.savemat, {"x": sparse(m)}, format="4")),
    "matlab 7.3": ("matlab", None, lambda m: matlab_hdf5({"x": m}, compression="gzip")),
    "matlab 7.3, sparse": ("matlab", None, lambda m: matlab_hdf5({"x": sparse(m)})),
    "matlab 7.3, field": ("matlab", None, lambda m: matlab_hdf5({"s": {"x": m}})),
    "hdf5": ("hdf5", None, hdf5),
    "hdf5, user's block": ("hdf5", None, lambda m: hdf5(m, 2048)),
    "anndata, csr": ("hdf5", None, lambda m: anndata(m, "csr")),
    "anndata, csc": ("hdf5", None, lambda m: anndata(m, "csc")),
    "10x": ("hdf5", None, tenx_hdf5),
    "safetensors": ("safetensors", "safetensors", lambda m: safetensors({"bias": m[0], "x": m})),
    "csv": ("csv", "tables", table),
    "csv, zipped": ("csv", "recognition", lambda m: zipped({"table.csv": table(m)})),
    "csv, decimal commas": ("csv", "tables", lambda m: table(m, ";").replace(b".", b",")),
    "tsv": ("tsv", "tables", lambda m: table(m, "\t")),
    "savetxt": ("text", "tables", lambda m: saved(np.savetxt, m)),
    "svmlight": ("svmlight", "pairs", lambda m: pairs(m, 1, lambda row: -1)),
    "svmlight from 0": ("svmlight", "pairs", lambda m: pairs(m, 0, lambda row: "+1 qid:3")),
    "ldac": ("ldac", "pairs", lambda m: pairs(m, 0, len)),
    "uci": ("uci", "uci", uci),
    "matrix market": ("matrix_market", "matrix_market",
                      lambda m: saved(scipy.io.mmwrite, sparse(m), precision=17)),
    "matrix market, dense": ("matrix_market", "matrix_market",
                             lambda m: saved(scipy.io.mmwrite, m, precision=17)),
}

TYPED_TABLES = [b'Title\n\n,a,b\n0,1,"0"\n1,TRUE,1.0\n2,0,1\n',
                b'sep=;\na;b;\r\n1,5;1.234,5;\r\n# c\r\n;;\r\n',
                b'"a" "b"\n"1" 0 1\n"2" 1 -1\n', "a\tb\n1\tx\n0\ty\n".encode("utf-16")]
MARKED_TABLES = [b"tag,a,b\nsun,0,1\n#rain,1,0\n", b"#tag\tw\n2\t0\n%1\t1\n", b"d,t,n\nx,a,2\nx,b,1\ny,a,4\n",
                 b"doc_id,a,b,Total\n17,2,0,2\n24,0,4,4\n31,1,1,2\nTotal,3,5,8\n",
                 b"# name: x\n# type: matrix\n 0 1\n 1 0\n"]
BITS = [b"010110\n111000\n", b"# bits\r\n1111\r\n1010\r\n"]
WORD_LISTS = [b"one 3\ntwo 2\n", b"4\n1\tpear\t2\n0\tplum\t1\n", b',0\n0,"a ""b"""\n1,c\n',
              b"word\nnew_york\n"]
TEXTS = [b"The first document\nand the second one\n\nna\xc3\xafve caf\xe9 words in new_york\n",
         b'b,a\n1,"two\nlines ""here"""\n2,more text\n']
CATEGORIES = {"fasta": [b">a\nAC..-GU\n>b\nACgaNGU*\n"],
              "stockholm": [b"# STOCKHOLM 1.0\na MK.\nb MXL\n\na W\nb F\n//\n"],
              "arff": [b"@relation r\n@attribute 'a b' {y,n}\n@attribute x real\n@data\ny,1\n{0 n, 1 ?}\n"],
              "word_tables": [b",a,b\n0,y,?\n1,n,1.0\n"]}


def write_seeds(folder):
    matrix = np.array([[1, 0, 2], [0, 0, 3], [2, 3, 4]])
    seeds = [(target, write(m)) for _, target, write in WRITERS.values() if target
             for m in (matrix, matrix / 2)]
    typed = {"tables": TYPED_TABLES + MARKED_TABLES, "documents": TEXTS, "bits": BITS,
             "vocabularies": WORD_LISTS, **CATEGORIES}
    seeds += [(target, content) for target, contents in typed.items() for content in contents]
    seeds += [(target, gzip.compress(content)) for target, content in seeds[::6]]
    seeds += [("recognition", content) for _, content in seeds]
    for index, (target, content) in enumerate(seeds):
        (folder / target).mkdir(parents=True, exist_ok=True)
        for choice in ([0, 0], [0, 9], [1, 10]) if target == "documents" else ([0, 0],):
            (folder / target / f"seed-{index}-{choice[1]}").write_bytes(bytes(choice) + content)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
