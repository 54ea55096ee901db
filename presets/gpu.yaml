# For one 80 GB GPU: the papers' data, and Qwen3-8B with LoRA in bf16 on the short prompt. See docs/gpu.md.
needs_gpu: true
language_model: Qwen/Qwen3-8B

courses:
  xes3g5m:
    source: {format: kt2-xes3g5m, path: data/raw/kt2-release}
    tree: {prune: false}
    modules: {choose: 3, classroom: {students: 300}}

tutored:
  xes3g5m: {audience: primary-school pupils}

evaluate:
  courses: {xes3g5m: null}
  compared: {kt2: 5, bkt: 5, blend: 5, dkt: 1, dkvmn: 1, sakt: 1, ckt: 1, akt: 1, dckt: 1}

verifier: {model: sentence-transformers/all-mpnet-base-v2}

sft:
  learning_rate: 2.0e-4
  effective_batch_size: 8
  per_device_train_batch_size: 8
  num_train_epochs: 3
  max_length: 512
  save_steps: 100

grpo:
  lora_rank: 16
  learning_rate: 2.0e-5
  effective_batch_size: 128
  per_device_train_batch_size: 32
  max_steps: 100
  max_completion_length: 192
  beta: 0.04
  entropy_coef: 0.0
  save_steps: 10

sample: {per_concept: 16, batch_size: 256, max_new_tokens: 256}
pool: {wanted_per_concept: 24, most_per_concept: 64}

baselines:
  untrained: {model: null, choosing_histories: 16}

judge: {model: Qwen/Qwen3-4B, questions: 200, batch_size: 64}
