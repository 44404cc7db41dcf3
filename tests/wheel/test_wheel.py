"""The wheel, as tools/wheel has installed it for the Python that runs these tests."""

import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import schatten
from scipy import sparse

SOURCE = Path(__file__).parents[2]
PACKAGE = Path(schatten.__file__).parent
# What every Linux has, by the manylinux standard.
SYSTEM = r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z|mvec)\.so\..*"


def shell(commands, folder):
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    done = subprocess.run(["bash", "-ec", commands], cwd=folder, env={"PATH": path, "HOME": str(folder)},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_loads_no_library_of_the_build(tmp_path):
    files = [PACKAGE / "prefix/lib/schatten/hdf5-sender",
             *PACKAGE.rglob("*.so")]
    loaded = set(re.findall(r"(\S+) => (\S+)", shell(f"ldd {' '.join(map(str, files))}", tmp_path)))
    outside = {name for name,
               file in loaded if not Path(file).resolve().is_relative_to(PACKAGE.parent.resolve())}
    assert len(loaded) > 30 and [name for name in outside if not re.fullmatch(SYSTEM, name)] == []


def test_it_has_one_version_and_the_licences(tmp_path):
    assert shell("schatten --version", tmp_path) == f"schatten {metadata.version('schatten')}\n"
    licences = " ".join(file.name for file in metadata.files("schatten") if file.parent.name == "bundled")
    assert all(name in licences for name in ("openblas", "tbb", "hdf5", "icu", "armadillo", "pybind11"))


def test_a_run_imports_nothing_from_the_working_directory(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    assert shell(f"SCHATTEN_PYTHON={sys.executable} {PACKAGE}/prefix/bin/schatten --version", tmp_path)


def test_the_readme_s_python(tmp_path):
    (code,) = re.findall(r"(?ms)^```python\n(.*?)^```", (SOURCE / "README.md").read_text())
    (tmp_path / "example.py").write_text(code)
    assert float(shell("python example.py", tmp_path).split()[0]) == pytest.approx(-18.1, abs=0.5)


def test_from_a_file_to_samples(tmp_path):
    sparse.save_npz(tmp_path / "rows.npz",
                    sparse.csr_matrix(np.random.default_rng(1).random((500, 16)) < 0.5))
    printed = shell("schatten fit rows.npz --json && schatten sample rows.model.npz --out samples.png",
                    tmp_path)
    result = json.JSONDecoder().raw_decode(printed)[0]["results"][0]
    assert result["value"] == pytest.approx(-16 * np.log(2), abs=0.3)
    assert (tmp_path / "samples.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("flag", ["--python", ""], ids=["Python", "C++"])
def test_a_new_plugin(tmp_path, flag):
    printed = shell(f"schatten new-plugin optimizer mine {flag}", tmp_path)
    assert " 0 failed" in shell("\n".join(re.findall(r"(?m)^  (.+)", printed)), tmp_path)
    assert (tmp_path / "results/mine/report.html").is_file()
