"""Read the name of a pretrained model. Unlike `core.models`, this needs neither torch nor transformers."""

from pathlib import Path
from typing import NamedTuple

TINY = "tiny"
"""In place of a model's name, this asks for a tiny model with random weights, which is built on the spot."""


class PinnedModel(NamedTuple):
    """Where a pretrained model is found."""

    source: str
    """A local folder, or a model's name on the Hugging Face Hub."""
    revision: str | None
    """The Hub's branch, tag or commit, if the name gave one."""


def pinned(name: str) -> PinnedModel:
    """Split `NAME@REVISION`. A path that exists is taken whole, even if it has an `@` in it."""
    if Path(name).exists():
        return PinnedModel(name, None)
    source, _, revision = name.partition("@")
    return PinnedModel(source, revision or None)
