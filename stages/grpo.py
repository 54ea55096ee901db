"""Train the fine-tuned model further, on the verifier's reward and the gates."""

from collections.abc import Sequence

import typer

from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.prompts import parse_completion
from pipeline_lib.generator.settings import GRPOSettings
from pipeline_lib.project.launch import LaunchSettings, relaunch_if_distributed
from pipeline_lib.project.project import Project
from pipeline_lib.project.writing import Writing
from pipeline_lib.questions.gates import rewards


def main(course: str) -> None:
    project = Project()
    settings = project.settings(GRPOSettings, "grpo")
    launch = project.settings(LaunchSettings, "launch")
    relaunch_if_distributed(launch, "stages.grpo", course)

    # These take seconds to import, which a process that only launches others can save.
    from pipeline_lib.generator.grpo import train_on_reward
    from pipeline_lib.generator.training import Job
    from pipeline_lib.verifier.model import Verifier

    writing = Writing(project, course)
    paths = writing.paths
    verifier = Verifier.load(paths.verifier)

    def reward(completions: Sequence[str], concept_ids: Sequence[str]) -> list[float]:
        samples = [parse_completion(completion) for completion in completions]
        examined = writing.gates.examine(samples, concept_ids, verifier.verify)
        return rewards(examined, settings.gate_weight)

    sft_model = str(paths.sft)
    job_settings = (settings, launch.processes, launch.fsdp)
    with writing.checkpoints("grpo", sft_model, job_settings, paths.verifier) as checkpoints:
        job = Job(sft_model, paths.grpo, checkpoints, project.seed)
        curve = train_on_reward(job, writing.prompt_builder, reward, settings)
        write_metrics(paths.plot("grpo"), {"curve": curve})


if __name__ == "__main__":
    run(lambda: typer.run(main))
