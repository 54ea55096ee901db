# Sections are named after the stages of dvc.yaml; docs/pipeline.md explains them.
# Other presets list only what differs from presets/demo.yaml, a first run on a laptop with a synthetic course.
preset: demo
seed: 0
language_model: HuggingFaceTB/SmolLM2-135M-Instruct

# Each course gets a tree and tracers. Beside `source`, it may have its own `tree` and `modules` settings.
courses:
  synthetic-maths:
    source:
      format: course
      path: data/demo-course

# The courses that also get a question generator and an exam. They need question text.
tutored:
  synthetic-maths:
    audience: primary-school pupils

fetch:
  folder: data/raw
  display_names: concept-names-en.csv  # in `folder`; used if it is there
  release_url: https://github.com/UCSB-NLP-Chang/KT2
  release_rev: 5f301b3d6f8a0eb5e8967ec2c8fbba95c559decb

tree:
  prune: true
  merge_threshold: null  # null: 1 for every 380 questions, at most 20
  naming_model: null  # names the groups of a built tree; null: after their members

modules:
  choose: null  # null: the whole course; a list of names; or N, for the largest N
  classroom: null  # null: every student; the paper's is {students: 300}

trace:
  model: kt2  # the tracer that chooses concepts and marks the exam

# Changes to each tracer's defaults, which docs/tracers.md lists.
tracers:
  kt2: {prior_weight: 5.0}
  bkt: {forgets: false}
  blend: {learning_rate: 0.1}
  dkt: {width: 64, max_epochs: 30}
  dkvmn: {width: 64, max_epochs: 30}
  sakt: {width: 64, max_epochs: 30}
  ckt: {width: 64, max_epochs: 30}
  akt: {width: 64, max_epochs: 30}
  dckt: {width: 64, max_epochs: 30}

evaluate:
  courses:  # each with the name that the papers' figures go by, or null
    synthetic-maths: null
  compared:  # each with how many of the five folds to test on
    kt2: 5
    bkt: 5
    blend: 5
  ablations: {}  # DCKT's, on the first fold: a course's name, and a list of them

verifier:
  model: sentence-transformers/all-MiniLM-L6-v2
  epochs: 4
  batch_size: 32
  learning_rate: 1.0e-3
  encoder_learning_rate: 2.0e-4
  trained_layers: 2
  temperature: 0.07

sft:
  lora_rank: 32  # null: train all weights
  learning_rate: 2.0e-3
  per_device_train_batch_size: 8
  gradient_accumulation_steps: 1
  num_train_epochs: 2
  max_length: 192

grpo:
  lora_rank: 8
  learning_rate: 5.0e-4
  per_device_train_batch_size: 16
  gradient_accumulation_steps: 1
  max_steps: 8
  num_generations: 4
  max_completion_length: 56
  temperature: 0.8
  beta: 0.3
  entropy_coef: 0.03

sample:
  per_concept: 12
  batch_size: 64
  max_new_tokens: 56
  temperature: 0.8
  top_p: 0.8

exam:
  questions: 50
  rounds: 20
  history_lengths: [10, 20, 30, 40, 50]
