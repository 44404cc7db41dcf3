"""The installed tree after a move, and the Debian package."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.building import (finished_runs, follow_printed_commands, python_of, scores, shell,
                              write_page_files)
from support.program import BUILD, SOURCE, python, schatten_json

MANIFEST = {"data": {"synthetic": {"plugin": "sbn", "hidden": 3}, "rows": 100, "columns": 8},
            "models": {"plugin": "rbm", "hidden": 3}, "optimizers": ["ssd", "adam"], "evaluators": "exact",
            "train": {"updates": 5}}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shell('cmake --install "$BUILD" --prefix first', folder, {"BUILD": BUILD})
    return (folder / "first").rename(folder / "moved")


def check_stands_alone(prefix):
    """It has every built-in plugin and example, and loads nothing from the build tree."""
    assert (prefix / "share" / "schatten" / "experiments" / "demo.json").is_file()
    plugins = json.loads(shell("bin/schatten plugins --json", prefix))["plugins"]
    built = schatten_json("plugins")["plugins"]
    assert [plugin["name"] for plugin in plugins] == [plugin["name"] for plugin in built]
    assert all(Path(plugin["file"]).is_relative_to(prefix) for plugin in plugins)
    loaded = shell("ldd bin/schatten lib/schatten/plugins/*.so", prefix)
    cores = re.findall(r"libschatten_core\.so\.1 => (\S+)", loaded)
    assert len(cores) == len(plugins) + 1
    assert {Path(core).resolve() for core in cores} == {prefix / "lib" / "libschatten_core.so.1"}
    printed = python(python_of("README.md") + "print(schatten._core.program_file())",
                     prefix / "lib/python3/dist-packages", cwd=prefix.parent)
    assert printed.endswith(f"{prefix}/bin/schatten\n")
    assert (prefix / "lib/python3/dist-packages/schatten/_core.pyi").is_file()
    for file in (prefix / "lib" / "cmake").rglob("*.cmake"):
        assert str(SOURCE) not in file.read_text() and str(BUILD) not in file.read_text()


def test_the_moved_tree_stands_alone(prefix):
    check_stands_alone(prefix)


def test_no_library_is_looked_for_in_the_working_directory(prefix, tmp_path):
    for tree in (BUILD, prefix):
        dynamic = shell("readelf -d bin/schatten lib/schatten/hdf5-sender $(find lib -name '*.so')", tree)
        paths = re.findall(r"Library r(?:un)?path: \[(.*)\]", dynamic)
        assert len(paths) > 30
        assert all(entry.startswith(("$ORIGIN", "/")) for path in paths for entry in path.split(":"))
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    assert shell('"$BUILD/bin/schatten" --version', tmp_path, {"BUILD": BUILD}).startswith("schatten ")


def test_every_header_that_a_header_includes_is_installed(prefix):
    included = {name for header in (prefix / "include").rglob("*.hpp")
                for name in re.findall(r"#include <(\S+/\S+)>", header.read_text())}
    assert "schatten/core/model.hpp" in included
    for name in included:
        assert name.startswith("fmt/") or (prefix / "include" / name).is_file()


def test_every_built_in_plugin_builds_against_the_installed_tree(prefix, tmp_path):
    shutil.copytree(SOURCE / "plugins", tmp_path / "plugins")
    sources = sorted((tmp_path / "plugins").glob("*/*.cpp"))
    parts = {"emulated": "devices/gpu", "potts": "models/potts"}
    parts = {name: " ".join(map(str, tmp_path.glob(f"plugins/{folder}/*.cpp")))
             for name, folder in parts.items()}
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(Copies CXX)\nfind_package(Schatten REQUIRED)\n"
        + "".join(f"schatten_add_plugin({source.stem} {source})\n" for source in sources)
        + "".join(f"target_sources({name} PRIVATE {files})\n" for name, files in parts.items())
        # Only to save time.
        + f"target_precompile_headers({sources[0].stem} PRIVATE <armadillo> <fmt/format.h>)\n"
        + "".join(f"target_precompile_headers({source.stem} REUSE_FROM {sources[0].stem})\n"
                  for source in sources[1:])
        + f'set_target_properties({" ".join(source.stem for source in sources)} PROPERTIES DEFINE_SYMBOL "")')
    shell('cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_BUILD_TYPE=None && cmake --build build -j 2',
          tmp_path, {"PREFIX": prefix, "CXXFLAGS": "-Wall -Wextra -Wno-missing-field-initializers -Werror"})
    built_in = {file.name for file in (prefix / "lib" / "schatten" / "plugins").glob("*.so")}
    assert {file.name for file in (tmp_path / "build").glob("*.so")} == built_in - {"cuda.so"}


def test_the_program_of_the_library_s_page(prefix, tmp_path):
    _, commands = write_page_files("library.md", tmp_path)
    assert len((tmp_path / "stripes.cpp").read_text().splitlines()) <= 30
    variables = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CXXFLAGS": "-Wall -Werror"}
    output = shell(commands, tmp_path, variables)
    nats, baseline = map(float, re.search(r"(\S+) nats; independent units give (\S+)", output).groups())
    # The entropies of the two stripes with their noise, and of 16 fair coins.
    assert nats == pytest.approx(-5.9, abs=0.7) and baseline == pytest.approx(-11.09, abs=0.1)


@pytest.mark.parametrize("kind", ["model", "sampler", "optimizer", "evaluator"])
def test_a_new_plugin_works_unedited(prefix, tmp_path, kind):
    output = shell(f'"$PREFIX/bin/schatten" new-plugin {kind} mine', tmp_path, {"PREFIX": prefix})
    assert "0 failed" in follow_printed_commands(output, tmp_path)
    assert f"Schatten_DIR:PATH={prefix}/" in (tmp_path / "mine" / "build" / "CMakeCache.txt").read_text()

    runs = finished_runs(tmp_path / "results" / "mine")
    if kind == "evaluator":
        assert all(abs(scores(run)["mine"] - scores(run)["exact"]) < 0.1 for run in runs)
        return
    mine = [scores(run)["exact"] for run in runs if "mine" in run["id"]]
    built_in = [scores(run)["exact"] for run in runs if "mine" not in run["id"]]
    assert mine and built_in
    assert min(mine) > min(built_in) - 0.5


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_debian_package(tmp_path):
    shell('cpack --config "$BUILD/CPackConfig.cmake" -B packages && dpkg-deb -x packages/schatten_*.deb root',
          tmp_path, {"BUILD": BUILD})
    fields = shell("dpkg-deb --field packages/schatten_*.deb Depends", tmp_path)
    depends = {field.split()[0] for field in fields.split(",")}
    assert {"libarmadillo-dev", "libfmt-dev", "libopenblas0-pthread", "cmake", "g++"} <= depends
    assert {"python3-numpy", "python3-sklearn"} <= depends
    for library in ["libarmadillo", "libboost-program-options", "libhdf5", "libhwy", "libtbb", "libzip"]:
        assert any(re.fullmatch(rf"{library}[-.\d]+(t64)?", name) for name in depends), library

    removed = shell("dpkg-deb --info packages/schatten_*.deb prerm", tmp_path).split()[-1]
    assert (tmp_path / "root" / removed.lstrip("/")).with_name("__init__.py").is_file()

    prefix = tmp_path / "root" / "usr"
    check_stands_alone(prefix)
    (tmp_path / "manifest.json").write_text(json.dumps(MANIFEST))
    shell("root/usr/bin/schatten run manifest.json --out out", tmp_path)
    assert {run["updates"] for run in finished_runs(tmp_path / "out")} == {5}
