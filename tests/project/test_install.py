"""The C example builds and runs against an installed copy, found in each way."""

import os
import subprocess

import pytest

from tests.support.paths import BUILD, ROOT

EXAMPLE = ROOT / "examples/c"
MODEL = ROOT / "examples/shapes/shapes.tflite"


def run(*command, **environment):
    variables = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    return subprocess.check_output(command, env=variables, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and then moved, as a packager would."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "staged")
    return (folder / "staged").rename(folder / "final")


def best_shape(program, **environment):
    rows = [line.split() for line in run(program, MODEL, **environment).splitlines()]
    return max(rows, key=lambda row: float(row[1]))[0]


@pytest.mark.parametrize("static", [False, True])
def test_with_pkg_config(prefix, tmp_path, static):
    folder = next(prefix.rglob("ferrule.pc")).parent
    query = ["--cflags", "--libs", *["--static"] * static]
    flags = run("pkg-config", *query, "ferrule", PKG_CONFIG_PATH=folder).split()
    run("cc", EXAMPLE / "example.c", *flags, *["-static"] * static, "-o", tmp_path / "example")
    assert best_shape(tmp_path / "example", LD_LIBRARY_PATH=folder.parent) == "circle"


@pytest.mark.parametrize("target", ["Ferrule::ferrule", "Ferrule::ferrule_static"])
def test_with_cmake(prefix, tmp_path, target):
    script = (EXAMPLE / "CMakeLists.txt").read_text().replace("Ferrule::ferrule)", f"{target})")
    (tmp_path / "CMakeLists.txt").write_text(script)
    (tmp_path / "example.c").symlink_to(EXAMPLE / "example.c")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", CMAKE_PREFIX_PATH=prefix)
    run("cmake", "--build", tmp_path / "build")
    assert best_shape(tmp_path / "build/example") == "circle"


def test_the_tool_is_installed(prefix):
    assert run(prefix / "bin/ferrule", "--version").startswith("ferrule ")
