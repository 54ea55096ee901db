# For a box of eight 80 GB GPUs: the papers' sizes, prompt and hyper-parameters. See docs/gpu.md.
needs_gpu: true
language_model: Qwen/Qwen3-8B
prompt: long
launch: {processes_per_machine: 8, fsdp: true}

courses:
  xes3g5m:
    source: {format: kt2-xes3g5m, path: data/raw/kt2-release, published_difficulty: true}
    tree: {prune: false}
    modules: {choose: 3, classroom: {students: 300}}
  moocradar:
    source: {format: kt2-moocradar, path: data/raw/kt2-release, published_difficulty: true}
    tree: {prune: false}
    modules: {choose: 3, classroom: {students: 300}}

tutored:
  xes3g5m: {audience: primary-school pupils}
  moocradar: {audience: university students}

tracers:
  dckt: {width: 512, heads: 8, feed_forward: 4, dropout: 0.2, max_epochs: 80, learning_rate: 3.0e-4}

evaluate:
  courses: {xes3g5m: null, moocradar: null}
  compared: {kt2: 5, bkt: 5, blend: 5, dkt: 5, dkvmn: 5, sakt: 5, ckt: 5, akt: 5, dckt: 5}

verifier: {kernel: false, epochs: 70, batch_size: 64, learning_rate: 1.0e-3, encoder_learning_rate: 1.0e-4}

sft:
  lora_rank: null
  learning_rate: 2.0e-5
  effective_batch_size: 32
  per_device_train_batch_size: 4
  questions_per_prompt: 1
  num_train_epochs: 10
  max_length: 2048
  save_steps: 200

grpo:
  lora_rank: null
  learning_rate: 1.0e-6  # The paper gives none.
  effective_batch_size: 128  # 32 prompts of 4 rollouts
  per_device_train_batch_size: 4
  num_train_epochs: 3
  max_steps: null
  num_generations: 4
  max_completion_length: 512
  beta: 0.3
  entropy_coef: 0.03
  gate_weight: 0.0
  save_steps: 25

sample: {per_concept: 64, batch_size: 32, max_new_tokens: 512, temperature: 0.8, top_p: 0.8}
pool: {wanted_per_concept: 24, most_per_concept: 128}

baselines:
  untrained: {model: null}
  scalequest: {model: dyyyyyyyy/ScaleQuest-Qwen2-Math-7B-QGen}
  promptcot: {model: xl-zhao/PromptCoT-2.0-Prompt-Generation-Model}

judge: {model: Qwen/Qwen3-4B, questions: 1000, batch_size: 64}
