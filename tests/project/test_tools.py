import subprocess

import pytest

from tests.support.paths import ROOT
from tools.check_includes import faults


@pytest.mark.parametrize(
    ("file", "include", "cause"),
    [
        ("src/ops/a.c", '"graph/graph.h"', None),
        ("src/graph/a.c", '"graph.h"', None),
        ("src/base/a.c", "<ferrule.h>", None),
        ("cli/a.c", '"options.h"', None),
        ("src/pool/a.c", '"graph/graph.h"', "pool may not depend on graph"),
        ("src/os/posix/a.c", '"../../graph/graph.h"', "os may not depend on graph"),
        ("src/api/a.c", '"../../cli/options.h"', "outside src/"),
        ("src/extras/a.c", "<stdio.h>", "no known layer"),
        ("cli/a.c", "<graph/graph.h>", "only ferrule.h"),
        ("compat/tflite/a.h", '"../../src/graph/graph.h"', "only ferrule.h"),
    ],
)
def test_the_include_check(tmp_path, file, include, cause):
    files = {"src/graph/graph.h": "", "cli/options.h": "", file: f"#include {include}\n"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = list(faults(tmp_path))
    assert len(found) == (1 if cause else 0)
    assert all(fault.startswith(file) and cause in fault for fault in found)


def install(folder, packages, user=0, has_sudo=True, **environment):
    """Runs the installer among stand-ins for the system's programs, where only gcc is installed."""
    programs = {
        "dpkg-query": 'case "$*" in *gcc) echo installed;; *removed) echo config-files;; esac',
        "apt-get": 'echo "apt-get $*"',
        "id": f"echo {user}",
        "grep": 'exec /bin/grep "$@"',
        "env": 'exec /usr/bin/env "$@"',
        **({"sudo": 'printf "sudo "; exec "$@"'} if has_sudo else {}),
    }
    for name, script in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    command = [ROOT / "tools/install-packages", *packages.split()]
    variables = {"PATH": str(folder), **environment}
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize(("user", "prefix"), [(0, "apt-get"), (1000, "sudo apt-get")])
def test_missing_packages_are_named_and_installed(tmp_path, user, prefix):
    said, update, installation = install(tmp_path, "gcc new removed", user).stdout.splitlines()
    assert said == "Installing the missing packages: new removed"
    assert update.startswith(f"{prefix} update")
    assert installation.startswith(f"{prefix} install")
    assert installation.endswith(" new removed")


def test_nothing_is_installed_needlessly_or_unbidden(tmp_path):
    for result in [install(tmp_path, "gcc"), install(tmp_path, "new", AUTO_INSTALL="no")]:
        assert (result.returncode, result.stdout) == (0, "")


def test_without_sudo_the_command_for_root_is_given(tmp_path):
    result = install(tmp_path, "new", user=1000, has_sudo=False)
    assert result.returncode == 1
    assert "apt-get install new" in result.stderr
