"""Imports run one way, and the lists that must agree do."""

import re
import tomllib

import pytest
from conftest import ROOT

from pipeline_lib.cli import main, scaffold
from pipeline_lib.tutor import policies

MAY_IMPORT = {
    "core": "",
    "course": "",
    "sources": "course",
    "concepts": "course",
    "tracers": "course concepts",
    "tutor": "course tracers.protocol tracers.log",
    "verifier": "course",
    "generator": "course",
    "audit": "course",
    "exam": "course tutor tracers.protocol tracers.log",
    "report": "",
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    code = "".join(path.read_text() for path in (ROOT / "pipeline_lib" / package).rglob("*.py"))
    allowed = ("core", package, *MAY_IMPORT[package].split())
    assert [name for name in re.findall(r"from pipeline_lib\.(\S+)", code) if not name.startswith(allowed)] == []


def test_only_stages_that_measure_use_the_auditor():
    files = [*ROOT.glob("stages/*.py"), *ROOT.glob("pipeline_lib/cli/*.py"), ROOT / "pipeline_lib/api.py"]
    assert {path.stem for path in files if "pipeline_lib.audit" in path.read_text()} == {"audit", "compare_verifier"}


def test_the_wheel_holds_what_init_copies():
    packed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert set(packed["force-include"]) == set(scaffold.PARTS)


def test_the_command_offers_the_policies_default_first():
    assert set(main.PolicyName) == set(policies.POLICIES) and next(iter(main.PolicyName)) == policies.DEFAULT
