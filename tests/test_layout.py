"""The lists that must agree do, and a stage depends on no code that it doesn't use. import-linter holds the layers."""

import re
import tomllib
from functools import cache
from pathlib import Path

import pytest
from conftest import ROOT

from pipeline_lib.cli import main
from pipeline_lib.core.imports import imported_files
from pipeline_lib.core.settings import read_yaml
from pipeline_lib.project import scaffold
from pipeline_lib.tracers.registry import TRACERS, tracer_module
from pipeline_lib.tutor import policies

STAGES = {name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()}


def module_of(stage):
    return re.search(r"-m (stages\.\w+)", STAGES[stage]["cmd"])[1]


@cache
def imports_of(stage):
    return imported_files(module_of(stage))


def stages_that_import(part):
    return {stage for stage in STAGES if any(f"pipeline_lib/{part}" in file.as_posix() for file in imports_of(stage))}


@pytest.mark.parametrize("stage", sorted(STAGES.keys() - {"code"}))
def test_a_stage_depends_on_the_record_of_its_own_code(stage):
    record = Path("data/${preset}/code.checksums", module_of(stage).replace(".", "/") + ".json")
    assert any(record.is_relative_to(dep) for dep in STAGES[stage]["deps"])


def test_imports_are_followed_into_functions_but_not_for_the_type_checker(tmp_path):
    (tmp_path / "p").mkdir()
    for name in "bcde":
        (tmp_path / f"p/{name}.py").write_text("import os\nimport p.a")
    (tmp_path / "p/a.py").write_text("from p import b\ndef f():\n from p.c import g\nif TYPE_CHECKING:\n import p.d")
    assert [file.stem for file in imported_files("p.a", tmp_path)] == ["a", "b", "c"]


def test_a_package_and_its_relative_imports_are_followed(tmp_path):
    (tmp_path / "p/q").mkdir(parents=True)
    for name, source in {"q/__init__": "from .a import f", "q/a": "from .. import b", "b": "", "c": ""}.items():
        (tmp_path / f"p/{name}.py").write_text(source)
    assert [file.stem for file in imported_files("p.q", tmp_path)] == ["b", "__init__", "a"]


@pytest.mark.parametrize("part", ["exports/xlsx_file", "exports/worksheet", "cli/", "api"])
def test_no_stage_depends_on_what_only_commands_use(part):
    assert stages_that_import(part) == set()


def test_only_stages_that_measure_use_the_auditor():
    assert stages_that_import("audit/auditor") == {"audit", "compare_verifier"}


@pytest.mark.parametrize("name", TRACERS)
def test_a_tracers_code_holds_no_other_tracer(name):
    others = {ROOT / (tracer_module(other).replace(".", "/") + ".py") for other in TRACERS if other != name}
    assert others.isdisjoint(imported_files(tracer_module(name)))
    for stage in ("evaluate", "trace", "markers", "verifier", "sft", "grpo"):
        assert others.isdisjoint(imports_of(stage))


def test_the_wheel_holds_what_init_copies():
    packed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert set(packed["force-include"]) == set(scaffold.PARTS)


def test_the_command_offers_the_policies_default_first():
    assert set(main.PolicyName) == set(policies.POLICIES) and next(iter(main.PolicyName)) == policies.DEFAULT
