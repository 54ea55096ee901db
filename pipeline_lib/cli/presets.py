"""Rewrite `params.yaml` from a preset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipeline_lib.cli.project import PARAMS, WORK
from pipeline_lib.core.artifacts import atomic
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import read_yaml

PRESETS = Path("presets")
_WRITTEN = WORK / "params.yaml"
YEARS = (2009, 2012, 2015, 2017)
_REPLACED_WHOLE = ("courses", "tutored", "compared", "ablations", "compare_verifier", "baselines")


def resolve(name: str, assistments: Sequence[int] = ()) -> Any:
    """The demo's settings, with what the preset changes, and with those years' ASSISTments sets to evaluate on."""
    known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
    if not known:
        raise UserError("There is no presets folder here. Run this from the top of a kt4eqg project.")
    if name not in known:
        raise UserError(f"There is no preset {name!r}. The presets are {some(known)}.")
    if unknown := set(assistments) - set(YEARS):
        raise UserError(f"There is no ASSISTments set of {some(unknown)}. The years are {some(YEARS)}.")
    params = read_yaml(PRESETS / "demo.yaml")
    if name != "demo":
        merge(params, read_yaml(PRESETS / f"{name}.yaml") | {"preset": name})
    for year in assistments:
        key = f"assistments{year}"
        params["courses"][key] = {"source": {"format": key, "path": f"data/raw/assistments/{year}.csv"}}
        params["evaluate"]["courses"][key] = f"ASSISTments {year}"
    if assistments:
        params["assistments"] = list(assistments)
    return params


def merge(params: Any, changes: Any) -> Any:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(params.get(key), dict) and key not in _REPLACED_WHOLE:
            merge(params[key], value)
        else:
            params[key] = value
    return params


def write(path: Path, params: Any) -> None:
    yaml = YAML()
    yaml.width = 200
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    with atomic(path) as draft:
        yaml.dump(params, draft)


def use(name: str, force: bool, assistments: Sequence[int] = ()) -> None:
    params = resolve(name, assistments)
    # With a record of what was last written, an edit to a preset isn't taken for one to params.yaml.
    if PARAMS.exists() and not force and not (_WRITTEN.exists() and read_yaml(_WRITTEN) == read_yaml(PARAMS)):
        current = read_yaml(PARAMS)
        preset = current.get("preset")
        clean = resolve(preset, current.get("assistments", ())) if (PRESETS / f"{preset}.yaml").exists() else {}
        if edited := [key for key in {**clean, **current} if current.get(key) != clean.get(key)]:
            raise UserError(
                f"params.yaml differs from its preset in {some(edited)}. Keep those edits by copying it to "
                "presets/NAME.yaml, or pass --force to discard them."
            )
    write(PARAMS, params)
    write(_WRITTEN, params)
