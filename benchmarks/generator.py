"""SFT under both prompts, and sampling three ways: `python -m benchmarks.generator xes3g5m "Application Module"`.

It needs a project that has run as far as `sft`, and uses its model and settings.
"""

from functools import partial

import numpy as np
import polars as pl
import typer

from benchmarks.timing import compare, seconds
from benchmarks.training import training_seconds
from pipeline_lib.cli.project import Project
from pipeline_lib.cli.writing import Writing
from pipeline_lib.core.devices import device
from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import Brief
from pipeline_lib.generator.settings import SampleSettings, SFTSettings
from pipeline_lib.generator.sft import fine_tune, teachable


def main(course: str, module: str, questions: int = 8) -> None:
    project, rng = Project(), np.random.default_rng(0)
    writing, name = Writing(project, course), project.param("language_model")
    concepts, audience = writing.brief.concepts.filter(module=module), writing.brief.audience
    states = pl.DataFrame({"module": module, "mastery": rng.random((50, len(concepts))).tolist()})
    briefs = {"short": Brief(concepts, audience, states.clear()), "long": Brief(concepts, audience, states)}
    ids = concepts["concept_id"].shuffle(0)
    sample = pl.concat(writing.training.filter(concept_id=key).head(4) for key in ids).head(questions)
    writer = load(str(writing.folder / "sft"), placed=True)
    taught = teachable(briefs["short"], sample, writer.tokenizer, 4096).height

    def epoch(prompt: str, sharing: int) -> float:
        sizes = {"num_train_epochs": 1, "effective_batch_size": 1, "max_length": 4096, "questions_per_prompt": sharing}
        settings = project.settings(SFTSettings, "sft").model_copy(update=sizes)
        return training_seconds(name, partial(fine_tune, brief=briefs[prompt], questions=sample, settings=settings))

    long = epoch("long", 1)
    for sharing in (1, 4):
        compare(f"SFT on {taught} questions, {sharing} to a short prompt", epoch("short", sharing), long, "the paper's")

    sampling = project.settings(SampleSettings, "sample")
    meant = [key for key in ids for _ in range(sampling.per_concept)][: sampling.batch_size]
    asked = briefs["short"].prompts(meant, writer.tokenizer, rng)
    ours = seconds(lambda: writer.complete(asked, sampling, 0), 1) / len(asked)
    some = asked[:: sampling.per_concept]
    alone = seconds(lambda: [writer.complete([prompt], sampling, 0) for prompt in some], 1) / len(some)
    compare(f"A question, in a batch of {len(asked)}", ours, alone, "one at a time")
    batch = writer.tokenizer(asked, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
    options = sampling.model_dump(include={"max_new_tokens", "temperature", "top_p"})
    stock = seconds(lambda: writer.model.generate(**batch.to(device()), do_sample=True, **options), 1) / len(asked)
    compare(f"A question, in a batch of {len(asked)}", ours, stock, "transformers' generate")


if __name__ == "__main__":
    typer.run(main)
