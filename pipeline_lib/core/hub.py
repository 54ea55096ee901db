"""How a pretrained model is named."""

from pathlib import Path

TINY = "tiny"  # In place of a model's name: random weights, built on the spot.


def pinned(name: str) -> tuple[str, str | None]:
    """A folder, or a Hub model and the revision that follows its `@`."""
    source, _, revision = (name, "", "") if Path(name).exists() else name.partition("@")
    return source, revision or None
