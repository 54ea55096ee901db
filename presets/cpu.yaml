# Real figures without a GPU, from the public data sets in data/raw/ (see docs/datasets.md).
courses:
  dbe-kt22:
    source:
      format: course
      path: data/raw/dbe-kt22
      origin: the download linked in arXiv 2208.12651, converted as in docs/datasets.md
  xes3g5m:
    source: {format: kt2-xes3g5m, path: data/raw/kt2-release}
    tree: {prune: false}
    modules: {choose: [Application Module, Counting Module], simulated_students: 300}
  assistments2009:
    source: {format: folds, path: data/raw/assistments/2009, files: "*test*.csv"}
  assistments2015:
    source: {format: folds, path: data/raw/assistments/2015, files: "*test*.csv"}
  assistments2017:
    source: {format: folds, path: data/raw/assistments/2017, files: "*test*.csv"}

tutored:
  xes3g5m:
    audience: primary-school pupils

tracers:
  dkt: {max_epochs: 12}
  dkvmn: {max_epochs: 12}
  sakt: {max_epochs: 12}
  ckt: {max_epochs: 12}
  akt: {max_epochs: 12}
  dckt: {max_epochs: 12}

evaluate:
  courses:
    assistments2009: ASSISTments 2009
    assistments2015: ASSISTments 2015
    assistments2017: ASSISTments 2017
    dbe-kt22: null
  compared: {kt2: 5, bkt: 5, blend: 5, dkt: 1, dkvmn: 1, sakt: 1, ckt: 1, akt: 1, dckt: 1}
  ablations:
    assistments2009: [no_preq, no_prior, no_trans, no_forget]

verifier: {model: sentence-transformers/all-mpnet-base-v2}

compare_verifier:
  xes3g5m: {modules: 3, splits: 3}

sft:
  learning_rate: 1.5e-3
  effective_batch_size: 3

# Tuned for the verifier's reward, at a cost in solvable questions (see docs/results.md).
grpo:
  lora_rank: 16
  learning_rate: 5.0e-4
  effective_batch_size: 64
  per_device_train_batch_size: 64
  max_steps: 160
  max_completion_length: 96
  beta: 0.0
  entropy_coef: 0.0
  scale_rewards: none
  save_steps: 4

sample: {per_concept: 16, max_new_tokens: 96}
pool: {wanted_per_concept: 4, most_per_concept: 32}

baselines:
  untrained: {choosing_histories: 3, choosing_rounds: 10}

judge: {model: HuggingFaceTB/SmolLM2-360M-Instruct, questions: 20}
