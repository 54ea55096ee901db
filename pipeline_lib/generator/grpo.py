"""Phase 2 (§3.4): GRPO on the alignment reward, held near the SFT model by a KL term of weight `beta`."""

import os
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer

from pipeline_lib.core.devices import device, processes
from pipeline_lib.generator.branches import log_probabilities
from pipeline_lib.generator.decoding import TOP_K, decode
from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import Brief
from pipeline_lib.generator.settings import GRPOSettings, Sampling, TrainingSettings
from pipeline_lib.generator.training import Job, train

Reward = Callable[[Sequence[str], Sequence[str]], list[float]]
"""From completions and the concept ids they were written for."""


def _rollout(prompts: list[str], trainer: GRPOTrainer) -> dict[str, Any]:
    model, tokenizer, config = trainer.model, trainer.processing_class, trainer.args
    limits = {"batch_size": len(prompts), "max_new_tokens": config.max_completion_length}
    with trainer.accelerator.autocast():
        written = decode(model.eval(), tokenizer, prompts, Sampling(**limits, temperature=config.temperature, top_p=1))
    model.train()
    read = tokenizer(prompts, add_special_tokens=False)["input_ids"]
    return {"prompt_ids": read, "completion_ids": written, "logprobs": None}


class _CPUTrainer(GRPOTrainer):
    """TRL scores each sample's prompt and padding too, which on a CPU is most of a step."""

    def _get_per_token_logps_and_entropies(
        self, model: Any, *rows: Any, compute_entropy: bool = False, **_: Any
    ) -> Any:
        tokens, mask, width = rows
        return *log_probabilities(model, tokens, mask, width, self.temperature, compute_entropy), None

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        """With no KL or entropy term, a sample that has no advantage has no gradient either, so it is not scored."""
        telling = inputs["advantages"] != 0
        if not (self.beta or self.args.entropy_coef) and telling.any():
            inputs = inputs | {"completion_mask": inputs["completion_mask"] * telling[:, None]}
        return super()._compute_loss(model, inputs)


def align(job: Job, brief: Brief, reward: Reward, settings: GRPOSettings) -> list[dict[str, float]]:
    """An epoch has a prompt for each concept, or with the long prompt as many as there are training histories."""
    start, rng = load(job.start, full_precision=not settings.lora_rank), np.random.default_rng(job.seed)
    set_seed(job.seed)
    ids, groups = brief.concepts["concept_id"], settings.effective_batch_size // settings.num_generations
    steps = settings.max_steps or ceil(settings.num_train_epochs * max(len(ids), len(brief.states)) / groups)
    asked = [key for _ in range(ceil(steps * groups / len(ids))) for key in ids[rng.permutation(len(ids))]]
    rows = Dataset.from_dict({"prompt": brief.prompts(asked, start.tokenizer, rng), "concept_id": asked})

    def alignment(completions: list[str], concept_id: list[str], **_: Any) -> list[float]:
        return reward(completions, concept_id)

    config = settings.model_dump(exclude={*TrainingSettings.model_fields, "gate_weight"})
    config |= {"max_steps": steps, "shuffle_dataset": False, "loss_type": "grpo", "lr_scheduler_type": "constant"}
    config["top_k"] = TOP_K
    if not settings.lora_rank:  # Under FSDP, each process would spread its own reference model over every card.
        config["model_init_kwargs"] = {"device_map": None}
    # With sharded weights every process must take every step, which TRL's own sampling sees to.
    ours = not settings.use_vllm and os.environ.get("ACCELERATE_USE_FSDP") != "true"
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    return train(
        (_CPUTrainer if device() == "cpu" and processes() == 1 else GRPOTrainer, GRPOConfig),
        start,
        job,
        settings,
        config,
        ("reward", "kl", "frac_reward_zero_std"),
        train_dataset=rows,
        reward_funcs=alignment,
        rollout_func=_rollout if ours else None,
    )
