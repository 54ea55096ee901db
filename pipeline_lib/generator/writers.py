"""Have a model write, in process or on a server, without losing finished batches to a kill."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from pipeline_lib.core.artifacts import read_json, write_json
from pipeline_lib.core.devices import device
from pipeline_lib.core.hub import pinned
from pipeline_lib.core.messages import note, progress
from pipeline_lib.generator.model import LanguageModel, load, load_tokenizer
from pipeline_lib.generator.server_client import ServedModel
from pipeline_lib.generator.settings import Sampling, ServerSettings

_SEED_HEX_DIGITS = 7


class Writer:
    """Completes any number of prompts in batches, with a model that runs here or on a server."""

    def __init__(self, name: str, server: ServerSettings | None = None, work: Path | None = None) -> None:
        """`work` is a folder in which finished batches are kept. It must belong to one model and its settings."""
        self.model: ServedModel | LanguageModel
        if server is None:
            note(f"Running {name} on {device()}")
            self.model = load(name, placed=True)
        else:
            note(f"Running {name} on {server.url}")
            name_without_revision, _ = pinned(name)
            self.model = ServedModel(name_without_revision, load_tokenizer(name), server)
        self.tokenizer = self.model.tokenizer
        self._work = work

    def write(self, prompts: Sequence[str], sampling: Sampling, seed: Sequence[int]) -> list[str]:
        """Return the text that follows each prompt.

        A batch's randomness comes from its own prompts, its place and the seed, so a resumed run equals an unbroken
        one.
        """
        texts = []
        for start in progress(range(0, len(prompts), sampling.batch_size), "Sampling batches"):
            batch = prompts[start : start + sampling.batch_size]
            digest = hashlib.sha256(repr((batch, seed, start)).encode()).hexdigest()
            texts += self._write_batch(batch, sampling, digest)
        return texts

    def _write_batch(self, prompts: Sequence[str], sampling: Sampling, digest: str) -> list[str]:
        """Complete the batch that `digest` names and seeds, unless an earlier run has done so."""
        seed = int(digest[:_SEED_HEX_DIGITS], 16)
        if self._work is None:
            return self.model.complete(prompts, sampling, seed)
        saved = self._work / f"{digest}.json"
        if saved.exists():
            return list(read_json(saved)["texts"])
        texts = self.model.complete(prompts, sampling, seed)
        write_json(saved, {"texts": texts})
        return texts
