"""Rewrite `params.yaml` from a preset."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipeline_lib.cli.project import PARAMS
from pipeline_lib.core.artifacts import atomic
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import read_yaml

PRESETS = Path("presets")
_REPLACED_WHOLE = ("courses", "tutored", "compared", "ablations")


def resolve(name: str) -> Any:
    """The demo's settings, with what the preset changes."""
    known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
    if not known:
        raise UserError("There is no presets folder here. Run this from the top of a kt4eqg project.")
    if name not in known:
        raise UserError(f"There is no preset {name!r}. The presets are {some(known)}.")
    params = read_yaml(PRESETS / "demo.yaml")
    if name != "demo":
        _merge(params, read_yaml(PRESETS / f"{name}.yaml") | {"preset": name})
    return params


def _merge(params: Any, changes: Any) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(params.get(key), dict) and key not in _REPLACED_WHOLE:
            _merge(params[key], value)
        else:
            params[key] = value


def use(name: str, force: bool) -> None:
    params = resolve(name)
    if PARAMS.exists() and not force:
        current = read_yaml(PARAMS)
        preset = current.get("preset")
        clean = resolve(preset) if (PRESETS / f"{preset}.yaml").exists() else {}
        if edited := [key for key in {**clean, **current} if current.get(key) != clean.get(key)]:
            raise UserError(
                f"params.yaml differs from its preset in {some(edited)}. Keep those edits by copying it to "
                "presets/NAME.yaml, or pass --force to discard them."
            )
    yaml = YAML()
    yaml.width = 200
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    with atomic(PARAMS) as draft:
        yaml.dump(params, draft)
