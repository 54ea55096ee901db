"""SFT under both prompts, and sampling three ways: `python -m benchmarks.generator xes3g5m "Application Module"`.

It needs a project that has run as far as `sft`, and uses its model and settings.
"""

from functools import partial

import numpy as np
import polars as pl
import typer

from benchmarks.timing import compare, seconds
from benchmarks.training import training_seconds
from pipeline_lib.core.devices import device
from pipeline_lib.generator.model import LanguageModel, load, load_tokenizer
from pipeline_lib.generator.prompts import PromptBuilder
from pipeline_lib.generator.settings import SampleSettings, SFTSettings
from pipeline_lib.generator.sft import fine_tune, target_replies
from pipeline_lib.project.project import Project
from pipeline_lib.project.writing import Writing
from pipeline_lib.questions.gates import Gates

_HISTORIES = 50
_QUESTIONS_PER_CONCEPT = 4
_MAX_LENGTH = 4096  # Enough for the long prompt, so that both prompts train on the same questions.


def compare_sft(project: Project, short: PromptBuilder, long: PromptBuilder, questions: pl.DataFrame) -> None:
    """Time an epoch under the short prompt, with and without sharing it, against one under the paper's."""
    model = project.param("language_model")
    gates = Gates(short.concepts, questions)
    trained_on = target_replies(short, questions, gates, load_tokenizer(model), _MAX_LENGTH).height

    def epoch_seconds(prompt_builder: PromptBuilder, questions_per_prompt: int) -> float:
        changes = {
            "num_train_epochs": 1,
            "effective_batch_size": 1,
            "max_length": _MAX_LENGTH,
            "questions_per_prompt": questions_per_prompt,
        }
        settings = project.settings(SFTSettings, "sft").model_copy(update=changes)
        return training_seconds(model, lambda job: fine_tune(job, prompt_builder, questions, gates, settings))

    long_seconds = epoch_seconds(long, 1)
    for sharing in (1, _QUESTIONS_PER_CONCEPT):
        what = f"SFT on {trained_on} questions, {sharing} to a short prompt"
        compare(what, epoch_seconds(short, sharing), long_seconds, "the paper's")


def compare_sampling(writer: LanguageModel, prompts: list[str], sampling: SampleSettings) -> None:
    """Time our decoder on one batch, against itself on single prompts and against transformers' `generate`."""
    what = f"A question, in a batch of {len(prompts)}"
    complete = partial(writer.complete, sampling=sampling, seed=0)
    batched = seconds(lambda: complete(prompts), repeats=1) / len(prompts)

    one_per_concept = prompts[:: sampling.per_concept]
    singly = seconds(lambda: [complete([prompt]) for prompt in one_per_concept], repeats=1) / len(one_per_concept)
    compare(what, batched, singly, "one at a time")

    batch = writer.tokenizer(prompts, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
    options = sampling.model_dump(include={"max_new_tokens", "temperature", "top_p"})
    generate = partial(writer.model.generate, **batch.to(device()), do_sample=True, **options)
    compare(what, batched, seconds(generate, repeats=1) / len(prompts), "transformers' generate")


def main(course: str, module: str, questions: int = 8) -> None:
    project = Project()
    writing = Writing(project, course)
    rng = np.random.default_rng(0)
    concepts = writing.prompt_builder.concepts.filter(module=module)
    random_states = pl.DataFrame({"module": module, "mastery": rng.random((_HISTORIES, len(concepts))).tolist()})
    long = PromptBuilder(concepts, writing.prompt_builder.audience, random_states)
    short = long._replace(states=random_states.clear())
    concept_ids = concepts["concept_id"].shuffle(seed=0)
    writer = load(str(writing.paths.sft), placed=True)

    by_concept = [writing.training_questions.filter(concept_id=key).head(_QUESTIONS_PER_CONCEPT) for key in concept_ids]
    compare_sft(project, short, long, pl.concat(by_concept).head(questions))

    sampling = project.settings(SampleSettings, "sample")
    one_round = [concept_id for concept_id in concept_ids for _ in range(sampling.per_concept)]
    compare_sampling(writer, short.prompts(one_round[: sampling.batch_size], writer.tokenizer, rng), sampling)


if __name__ == "__main__":
    typer.run(main)
