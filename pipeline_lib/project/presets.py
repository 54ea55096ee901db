"""Rewrite `params.yaml` from a preset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipeline_lib.core.atomic import atomic
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import read_yaml
from pipeline_lib.project.paths import PARAMS, PRESETS, WORK

ASSISTMENTS_YEARS = (2009, 2012, 2015, 2017)
_BASE_PRESET = "demo"
_LAST_WRITTEN = WORK / "params.yaml"
# These sections list things by name, so a preset's list takes the place of the demo's and doesn't add to it.
_REPLACED_WHOLE = ("courses", "tutored", "compared", "ablations", "compare_verifier", "baselines")


def resolve(name: str, assistments: Sequence[int] = ()) -> Any:
    """Return the demo's settings with what the preset changes, and those years' ASSISTments sets to evaluate on."""
    known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
    if not known:
        raise UserError("There is no presets folder here. Run this from the top of a kt4eqg project.")
    if name not in known:
        raise UserError(f"There is no preset {name!r}. The presets are {some(known)}.")
    unknown_years = set(assistments) - set(ASSISTMENTS_YEARS)
    if unknown_years:
        raise UserError(
            f"There is no ASSISTments set of {some(unknown_years)}. The years are {some(ASSISTMENTS_YEARS)}."
        )

    params = read_yaml(PRESETS / f"{_BASE_PRESET}.yaml")
    if name != _BASE_PRESET:
        merge(params, read_yaml(PRESETS / f"{name}.yaml") | {"preset": name})
    for year in assistments:
        course = f"assistments{year}"
        params["courses"][course] = {"source": {"format": course, "path": f"data/raw/assistments/{year}.csv"}}
        params["evaluate"]["courses"][course] = f"ASSISTments {year}"
    if assistments:
        params["assistments"] = list(assistments)
    return params


def merge(params: Any, changes: Any) -> Any:
    """Apply nested changes to `params` in place, and return it."""
    for key, value in changes.items():
        both_are_sections = isinstance(value, dict) and isinstance(params.get(key), dict)
        if both_are_sections and key not in _REPLACED_WHOLE:
            merge(params[key], value)
        else:
            params[key] = value
    return params


def write(path: Path, params: Any) -> None:
    """Write settings as YAML, with the comments that they were read with."""
    yaml = YAML()
    yaml.width = 200
    yaml.representer.add_representer(type(None), _spell_out_null)
    with atomic(path) as temporary:
        yaml.dump(params, temporary)


def _spell_out_null(dumper: Any, _: None) -> Any:
    return dumper.represent_scalar("tag:yaml.org,2002:null", "null")


def use(name: str, force: bool, assistments: Sequence[int] = ()) -> None:
    """Make `params.yaml` that of a preset. Without `force`, refuse if that would discard the user's edits."""
    params = resolve(name, assistments)
    edited = [] if force else _edited_sections()
    if edited:
        raise UserError(
            f"params.yaml differs from its preset in {some(edited)}. Keep those edits by copying it to "
            "presets/NAME.yaml, or pass --force to discard them."
        )
    write(PARAMS, params)
    write(_LAST_WRITTEN, params)


def _edited_sections() -> list[str]:
    """List the sections of `params.yaml` that the user has changed by hand."""
    if not PARAMS.exists():
        return []
    current = read_yaml(PARAMS)
    if _LAST_WRITTEN.exists() and read_yaml(_LAST_WRITTEN) == current:
        return []  # Any difference from the preset is then an edit to the preset, which is not lost.
    preset = current.get("preset")
    preset_exists = (PRESETS / f"{preset}.yaml").exists()
    unedited = resolve(preset, current.get("assistments", ())) if preset_exists else {}
    return [key for key in {**unedited, **current} if current.get(key) != unedited.get(key)]
