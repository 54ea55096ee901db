# For CI: every stage and every reader, on synthetic fixtures and tiny random models. No downloads, any CPU.
language_model: tiny

courses:
  course:
    source: {format: course, path: data/fixtures/course}
    tree: {naming_model: tiny}
  kt2-xes3g5m:
    source: {format: kt2-xes3g5m, path: data/fixtures/kt2-release}
    tree: {prune: false}
    modules: {choose: [Number Module, Measure Module]}
  kt2-moocradar:
    source: {format: kt2-moocradar, path: data/fixtures/kt2-release, published_difficulty: true}
    modules: {choose: 1, classroom: {students: 5, min_questions: 3}}
  xes3g5m:
    source: {format: xes3g5m, path: data/fixtures/xes3g5m}
  moocradar:
    source: {format: moocradar, path: data/fixtures/moocradar}
  assistments2009:
    source: {format: assistments2009, path: data/fixtures/assistments/2009.csv}
  assistments2012:
    source: {format: assistments2012, path: data/fixtures/assistments/2012.csv}
  assistments2015:
    source: {format: assistments2015, path: data/fixtures/assistments/2015.csv}
  assistments2017:
    source: {format: assistments2017, path: data/fixtures/assistments/2017.csv}
  four-line-folds:
    source: {format: folds, path: data/fixtures/four-line-folds}
  three-line-folds:
    source: {format: folds, path: data/fixtures/three-line-folds}

tutored:
  kt2-xes3g5m:
    audience: primary-school pupils

fetch:
  folder: data/fixtures

tracers:
  dkt: {width: 8, max_epochs: 2}
  dckt: {width: 8, max_epochs: 2}

evaluate:
  courses: {four-line-folds: null}
  compared: {kt2: 5, bkt: 2, blend: 1, dkt: 1}
  ablations: {four-line-folds: [no_preq, no_forget]}

verifier:
  model: tiny
  epochs: 1

compare_verifier:
  kt2-xes3g5m: {modules: 2, splits: 2}

sft:
  num_train_epochs: 1
  max_length: 1024

grpo:
  effective_batch_size: 8
  max_steps: 2
  max_completion_length: 16

sample: {per_concept: 2, max_new_tokens: 16}
pool: {most_per_concept: 3}

baselines:
  untrained: {choosing_histories: 2}

judge: {model: tiny, questions: 2}

exam:
  questions: 10
  rounds: 3
  other_rounds: [2]
  history_lengths: [2, 4]
