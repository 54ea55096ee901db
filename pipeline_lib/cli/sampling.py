"""What the stages that sample share."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline_lib.cli.project import Project
from pipeline_lib.cli.writing import Writing
from pipeline_lib.generator.pools import Sampler
from pipeline_lib.generator.settings import SampleSettings, ServerSettings
from pipeline_lib.generator.writers import Writer
from pipeline_lib.verifier.model import Verifier


@contextmanager
def sampler(project: Project, course: Writing, model: str, server: ServerSettings | None) -> Iterator[Sampler]:
    settings, verifier = project.settings(SampleSettings, "sample"), Verifier.load(course.folder / "verifier")
    with course.work("sample", model, (settings, server)) as work:
        yield Sampler(Writer(model, server, work), course.brief, course.gates, verifier.verify, settings, project.seed)
