"""Phase 2 (§3.4): GRPO on the alignment reward, held near the SFT model by a KL term of weight `beta`."""

import os
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np
from datasets import Dataset
from torch import Tensor
from transformers import PreTrainedTokenizerBase, set_seed
from trl import GRPOConfig, GRPOTrainer

from pipeline_lib.core.devices import device, processes
from pipeline_lib.generator.decoding import TOP_K, decode
from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import PromptBuilder
from pipeline_lib.generator.settings import GRPOSettings, Sampling, TrainingSettings
from pipeline_lib.generator.shared_prompts import score_replies
from pipeline_lib.generator.training import Curve, Job, Recipe, train

Reward = Callable[[Sequence[str], Sequence[str]], list[float]]
"""From completions and the concept ids that they were written for, to each one's reward."""


def train_on_reward(job: Job, prompt_builder: PromptBuilder, reward: Reward, settings: GRPOSettings) -> Curve:
    """Train the job's model to earn more of the reward, save it, and return its learning curve."""
    start = load(job.start_model, full_precision=settings.trains_all_weights)
    set_seed(job.seed)
    steps = _step_count(prompt_builder, settings)
    dataset = _prompt_dataset(prompt_builder, start.tokenizer, steps * settings.prompts_per_step, job.seed)

    def alignment(completions: list[str], concept_id: list[str], **_: Any) -> list[float]:
        """TRL passes each column of the data set under its own name."""
        return reward(completions, concept_id)

    # With sharded weights every process must take every decoding step, which TRL's own sampling sees to.
    trl_samples = settings.use_vllm or os.environ.get("ACCELERATE_USE_FSDP") == "true"
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"  # TRL warns that `rollout_func` is experimental.
    alone_on_a_cpu = device() == "cpu" and processes() == 1
    recipe = Recipe(
        trainer_class=_CPUTrainer if alone_on_a_cpu else GRPOTrainer,
        trainer_options={
            "train_dataset": dataset,
            "reward_funcs": alignment,
            "rollout_func": None if trl_samples else _rollout,
        },
        config_class=GRPOConfig,
        config_options=_config_options(settings, steps),
        curve_keys=("reward", "kl", "frac_reward_zero_std"),
    )
    return train(recipe, start, job, settings)


def _step_count(prompt_builder: PromptBuilder, settings: GRPOSettings) -> int:
    """An epoch has a prompt for each concept, or with the long prompt as many as there are training histories."""
    if settings.max_steps is not None:
        return settings.max_steps
    prompts_per_epoch = max(len(prompt_builder.concepts), len(prompt_builder.states))
    return ceil(settings.num_train_epochs * prompts_per_epoch / settings.prompts_per_step)


def _prompt_dataset(
    prompt_builder: PromptBuilder, tokenizer: PreTrainedTokenizerBase, prompt_count: int, seed: int
) -> Dataset:
    """Return at least that many rows of `prompt, concept_id`, in shuffled passes over all the concepts."""
    rng = np.random.default_rng(seed)
    all_ids = prompt_builder.concepts["concept_id"]
    concept_ids = []
    for _ in range(ceil(prompt_count / len(all_ids))):
        concept_ids += all_ids[rng.permutation(len(all_ids))].to_list()
    prompts = prompt_builder.prompts(concept_ids, tokenizer, rng)
    return Dataset.from_dict({"prompt": prompts, "concept_id": concept_ids})


def _config_options(settings: GRPOSettings, steps: int) -> dict[str, Any]:
    """Return the arguments of `GRPOConfig` that SFT doesn't share. Most are settings of the same name."""
    options = settings.model_dump(exclude={*TrainingSettings.model_fields, "gate_weight"})
    options.update(max_steps=steps, shuffle_dataset=False, loss_type="grpo", lr_scheduler_type="constant", top_k=TOP_K)
    if settings.trains_all_weights:
        # Under FSDP, each process would otherwise spread its own reference model over every card.
        options["model_init_kwargs"] = {"device_map": None}
    return options


def _rollout(prompts: list[str], trainer: GRPOTrainer) -> dict[str, Any]:
    """Sample a step's completions with our own decoder, which is faster than TRL's."""
    tokenizer = trainer.processing_class
    sampling = Sampling(
        batch_size=len(prompts),
        max_new_tokens=trainer.args.max_completion_length,
        temperature=trainer.args.temperature,
        top_p=1,
    )
    trainer.model.eval()
    with trainer.accelerator.autocast():
        completion_ids = decode(trainer.model, tokenizer, prompts, sampling)
    trainer.model.train()
    prompt_ids = tokenizer(prompts, add_special_tokens=False)["input_ids"]
    return {"prompt_ids": prompt_ids, "completion_ids": completion_ids, "logprobs": None}


class _CPUTrainer(GRPOTrainer):
    """Takes the steps that TRL would, with less work.

    TRL scores each sample's prompt and padding too, which on a CPU is most of a step.
    """

    def _get_per_token_logps_and_entropies(
        self,
        model: Any,
        input_ids: Tensor,
        attention_mask: Tensor,
        logits_to_keep: int,
        *,
        compute_entropy: bool = False,
        **_: Any,
    ) -> tuple[Tensor, Tensor | None, None]:
        scores = score_replies(model, input_ids, attention_mask, logits_to_keep, self.temperature, compute_entropy)
        auxiliary_loss = None
        return scores.log_probs, scores.entropies, auxiliary_loss

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        """With no KL or entropy term, a sample that has no advantage has no gradient either, so it is not scored."""
        only_advantages_count = not self.beta and not self.args.entropy_coef
        has_advantage = inputs["advantages"] != 0
        if only_advantages_count and has_advantage.any():
            completion_mask = inputs["completion_mask"].masked_fill(~has_advantage[:, None], 0)
            inputs = inputs | {"completion_mask": completion_mask}
        return super()._compute_loss(model, inputs)
