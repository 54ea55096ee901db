"""Put together a `Sampler` from a project's artifacts, for the stages that sample questions."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline_lib.generator.pools import Sampler
from pipeline_lib.generator.settings import SampleSettings, ServerSettings
from pipeline_lib.generator.writers import Writer
from pipeline_lib.project.project import Project
from pipeline_lib.project.writing import Writing
from pipeline_lib.verifier.model import Verifier


@contextmanager
def sampler(
    project: Project, writing: Writing, model: str, server: ServerSettings | None, stage: str = "sample"
) -> Iterator[Sampler]:
    """Yield a sampler of the model, which runs on the server if there is one, for `stages/<stage>.py`.

    Its finished batches are kept until the block succeeds, so write the stage's output inside the block.
    """
    settings = project.settings(SampleSettings, "sample")
    verifier = Verifier.load(writing.paths.verifier)
    with writing.checkpoints(stage, model, (settings, server)) as finished_batches:
        writer = Writer(model, server, finished_batches)
        yield Sampler(writer, writing.prompt_builder, writing.gates, verifier.verify, settings, project.seed)
