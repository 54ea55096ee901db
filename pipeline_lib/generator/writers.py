"""Have a model write, in process or on a server, without losing finished batches to a kill."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from pipeline_lib.core.artifacts import read_json, write_json
from pipeline_lib.core.devices import device
from pipeline_lib.core.hub import pinned
from pipeline_lib.core.messages import note, progress
from pipeline_lib.generator.model import LanguageModel, load, load_tokenizer
from pipeline_lib.generator.server import Server
from pipeline_lib.generator.settings import Sampling, ServerSettings


class Writer:
    def __init__(self, name: str, server: ServerSettings | None = None, work: Path | None = None) -> None:
        """`work` keeps finished batches. It must belong to this model and one set of settings."""
        note(f"Running {name} on {server.url if server else device()}")
        self.model: Server | LanguageModel = (
            Server(pinned(name)[0], load_tokenizer(name), server) if server else load(name, placed=True)
        )
        self.tokenizer, self.work = self.model.tokenizer, work

    def write(self, prompts: Sequence[str], sampling: Sampling, seed: Sequence[int]) -> list[str]:
        """What follows each prompt. A batch's randomness is its own, so a resumed run equals an unbroken one."""
        written = []
        for start in progress(range(0, len(prompts), sampling.batch_size), "Sampling batches"):
            batch = prompts[start : start + sampling.batch_size]
            digest = hashlib.sha256(repr((batch, seed, start)).encode()).hexdigest()
            kept = self.work and self.work / f"{digest}.json"
            if kept and kept.exists():
                texts = read_json(kept)["texts"]
            else:
                texts = self.model.complete(batch, sampling, int(digest[:7], 16))
                if kept:
                    write_json(kept, {"texts": texts})
            written += texts
        return written
