"""Typed settings, read from YAML, that refuse unknown keys."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML, YAMLError

from pipeline_lib.core.messages import UserError

FLOAT32 = "KT4EQG_FLOAT32"
"""The environment variable that, set to 1, turns bf16 off."""


def float32_forced() -> bool:
    return os.environ.get(FLOAT32) == "1"


class Settings(BaseModel):
    """The base of every group of settings. A group can't be changed once it is parsed."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def parse(cls, values: object, where: str) -> Self:
        """Validate `values`, or raise one error that lists every fault. `where` says where the user wrote them."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                key = ".".join(map(str, fault["loc"]))
                cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
                faults.append(f"{key}: {cause}")
            raise UserError(f"In {where}, {'; '.join(faults)}.") from None


def read_yaml(path: Path) -> Any:
    """Read YAML 1.2, in which `1e-5` is a number. The result keeps its comments if it is written back."""
    try:
        return YAML().load(path) or {}
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
