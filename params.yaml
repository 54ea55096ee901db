# Sections are named after the stages of dvc.yaml; docs/pipeline.md explains them.
# Other presets list only what differs from presets/demo.yaml, a first run on a laptop with a synthetic course.
preset: demo
seed: 0
needs_gpu: false
language_model: HuggingFaceTB/SmolLM2-135M-Instruct  # a Hub name, NAME@REVISION, or a folder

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
  simulated_students: null  # N: that many, in place of the real ones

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

variants:
  per_question: 6  # bank questions with other numbers, which `practice` serves

verifier:
  model: sentence-transformers/all-MiniLM-L6-v2  # for Chinese: paraphrase-multilingual-MiniLM-L12-v2
  kernel: true  # false: the paper's cosine alone
  epochs: 0  # of the paper's contrastive training, which the rest of this section is for
  batch_size: 32
  learning_rate: 1.0e-3
  encoder_learning_rate: 2.0e-4
  trained_layers: 2
  temperature: 0.07

# The verifier beside TF-IDF on several splits: a course's name, and {modules: as modules.choose, splits: N}.
compare_verifier: {}

prompt: short  # or long: the paper's, which lists a student's mastery of every concept

# How sft and grpo are started. It is no part of their result, so changing it re-runs nothing.
launch:
  processes_per_machine: 1
  fsdp: false
  hosts: []

sft:
  lora_rank: 32  # null: train all weights
  learning_rate: 2.0e-3
  effective_batch_size: 2  # prompts per step, over all processes
  per_device_train_batch_size: 1
  questions_per_prompt: 4
  num_train_epochs: 2
  max_length: 192
  save_steps: 20

grpo:
  lora_rank: 8
  learning_rate: 5.0e-4
  effective_batch_size: 16  # samples per step, over all processes
  per_device_train_batch_size: 16
  num_train_epochs: 3
  max_steps: 6  # null: as many as the epochs take
  num_generations: 4
  max_completion_length: 56
  temperature: 0.8
  beta: 0.3
  entropy_coef: 0.03
  scale_rewards: group  # divide advantages by the spread of their group or batch, or none
  gate_weight: 0.5  # the share of its reward that an off-concept question loses; 0 is the paper's
  use_vllm: false
  save_steps: 5

# Every writer's samples.
sample:
  per_concept: 4
  batch_size: 64
  max_new_tokens: 56
  temperature: 0.8
  top_p: 0.8

# The trained writer goes on until enough have passed the gates.
pool:
  wanted_per_concept: 6
  most_per_concept: 16
  server: null

# Other writers, each with the oracle's concept and, for `choosing_histories` (null: all), with its own choice.
baselines:
  untrained: {model: null, choosing_histories: 0}  # null: language_model

judge:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  questions: 16  # per writer and module
  batch_size: 16
  server: null

exam:
  questions: 50
  rounds: 20
  other_rounds: [10, 30]
  history_lengths: [10, 20, 30, 40, 50]
  markers: [bkt, dkt, dckt]  # tracers that also mark the practice

policies:
  histories: 300  # at most, per module
  sheet: 5  # questions between a tutor's looks at the answers
