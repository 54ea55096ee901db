# Files -> course -> tree and graph -> tracer; bank -> verifier -> SFT -> GRPO -> questions -> exam -> report.
# A stage's code deps are its own file and the packages it imports; a test holds them to that.
stages:
  doctor:
    cmd: python -m stages.doctor
    deps:
      - stages/doctor.py
      - pipeline_lib/cli/doctor.py
      - pipeline_lib/cli/launch.py
      - pipeline_lib/cli/project.py
      - pipeline_lib/core
      - pipeline_lib/course
      - pipeline_lib/sources
      - pipeline_lib/concepts
      - pipeline_lib/tracers
      - pipeline_lib/tutor
      - pipeline_lib/verifier
      - pipeline_lib/generator
      - pipeline_lib/exam
    params:
      - needs_gpu
      - language_model
      - courses
      - tutored
      - launch
      - baselines
      - judge
      - verifier
      - trace
      - tracers
      - evaluate
      - sample
      - pool
      - exam
      - policies
      - sft.lora_rank
      - sft.effective_batch_size
      - sft.per_device_train_batch_size
      - grpo.lora_rank
      - grpo.effective_batch_size
      - grpo.per_device_train_batch_size
      - grpo.num_generations
      - grpo.use_vllm
    outs:
      - data/${preset}/checked.json

  fetch:
    cmd: python -m stages.fetch
    deps:
      - stages/fetch.py
      - pipeline_lib/cli/project.py
      - pipeline_lib/core
      - pipeline_lib/course
      - pipeline_lib/sources
      - data/${preset}/checked.json
      - ${fetch.folder}
    params:
      - fetch
      - courses
    outs:
      - data/${preset}/names.parquet

  read:
    foreach: ${courses}
    do:
      cmd: python -m stages.read "${key}"
      deps:
        - stages/read.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/sources
        - data/${preset}/names.parquet
        - ${item.source.path}
      params:
        - seed
        - courses.${key}.source
      outs:
        - data/${preset}/${key}/read
      metrics:
        - metrics/${preset}/${key}/read.json:
            cache: false

  tree:
    foreach: ${courses}
    do:
      cmd: python -m stages.tree "${key}"
      deps:
        - stages/tree.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/generator
        - data/${preset}/${key}/read
      params:
        - seed
        - tree
        - courses.${key}
      outs:
        - data/${preset}/${key}/tree
        - data/${preset}/${key}/concepts.csv
      metrics:
        - metrics/${preset}/${key}/tree.json:
            cache: false

  graph:
    foreach: ${courses}
    do:
      cmd: python -m stages.graph "${key}"
      deps:
        - stages/graph.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - data/${preset}/${key}/read
      outs:
        - data/${preset}/${key}/graph.parquet
      metrics:
        - metrics/${preset}/${key}/graph.json:
            cache: false

  modules:
    foreach: ${courses}
    do:
      cmd: python -m stages.modules "${key}"
      deps:
        - stages/modules.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - data/${preset}/${key}/tree
      params:
        - seed
        - modules
        - courses.${key}
      outs:
        - data/${preset}/${key}/modules
      metrics:
        - metrics/${preset}/${key}/modules.json:
            cache: false

  trace:
    foreach: ${courses}
    do:
      cmd: python -m stages.trace "${key}"
      deps:
        - stages/trace.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - data/${preset}/${key}/modules
      params:
        - seed
        - trace
        - tracers.${trace.model}
      outs:
        - data/${preset}/${key}/tracers
      metrics:
        - metrics/${preset}/${key}/trace.json:
            cache: false

  policies:
    foreach: ${courses}
    do:
      cmd: python -m stages.policies "${key}"
      deps:
        - stages/policies.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - pipeline_lib/tutor
        - pipeline_lib/exam
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/tracers
      params:
        - seed
        - exam
        - policies
      metrics:
        - metrics/${preset}/${key}/policies.json:
            cache: false

  evaluate:
    matrix:
      course: ${evaluate.courses}
      tracer: ${evaluate.compared}
    cmd: python -m stages.evaluate "${item.course}" ${item.tracer}
    deps:
      - stages/evaluate.py
      - pipeline_lib/cli/project.py
      - pipeline_lib/core
      - pipeline_lib/course
      - pipeline_lib/concepts
      - pipeline_lib/tracers
      - data/${preset}/${item.course}/read
    params:
      - seed
      - tracers.${item.tracer}
      - evaluate.compared.${item.tracer}
    outs:
      - data/${preset}/evaluation/${item.course}/${item.tracer}.json
    metrics:
      - metrics/${preset}/${item.course}/tracers/${item.tracer}.json:
          cache: false

  ablate:
    foreach: ${evaluate.ablations}
    do:
      cmd: python -m stages.ablate "${key}"
      deps:
        - stages/ablate.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - data/${preset}/${key}/read
      params:
        - seed
        - tracers.dckt
        - evaluate.ablations.${key}
      outs:
        - data/${preset}/evaluation/${key}/ablations.json
      metrics:
        - metrics/${preset}/${key}/ablations.json:
            cache: false

  classroom:
    foreach: ${evaluate.courses}
    do:
      cmd: python -m stages.classroom "${key}"
      deps:
        - stages/classroom.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - data/${preset}/${key}/tree
      params:
        - tracers.kt2
      outs:
        - data/${preset}/evaluation/${key}/classroom.json
      metrics:
        - metrics/${preset}/${key}/classroom.json:
            cache: false

  tabulate:
    cmd: python -m stages.tabulate
    deps:
      - stages/tabulate.py
      - pipeline_lib/cli/evaluated.py
      - pipeline_lib/cli/project.py
      - pipeline_lib/core
      - pipeline_lib/report
      - data/${preset}/evaluation
    params:
      - evaluate
    outs:
      - metrics/${preset}/tracers.md:
          cache: false

  bank:
    foreach: ${tutored}
    do:
      cmd: python -m stages.bank "${key}"
      deps:
        - stages/bank.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - data/${preset}/${key}/modules
      outs:
        - data/${preset}/${key}/bank

  verifier:
    foreach: ${tutored}
    do:
      cmd: python -m stages.verifier "${key}"
      deps:
        - stages/verifier.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/verifier
        - data/${preset}/${key}/bank
      params:
        - seed
        - verifier
      outs:
        - data/${preset}/${key}/verifier
        - data/${preset}/${key}/judged_bank.parquet
      metrics:
        - metrics/${preset}/${key}/verifier.json:
            cache: false

  compare_verifier:
    foreach: ${compare_verifier}
    do:
      cmd: python -m stages.compare_verifier "${key}"
      deps:
        - stages/compare_verifier.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/verifier
        - pipeline_lib/audit
        - data/${preset}/${key}/tree
      params:
        - seed
        - verifier
        - compare_verifier.${key}
      metrics:
        - metrics/${preset}/${key}/compare_verifier.json:
            cache: false

  states:
    foreach: ${tutored}
    do:
      cmd: python -m stages.states "${key}"
      deps:
        - stages/states.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/tracers
      params:
        - prompt
        - exam.history_lengths
      outs:
        - data/${preset}/${key}/states.parquet

  sft:
    foreach: ${tutored}
    do:
      cmd: python -m stages.sft "${key}"
      deps:
        - stages/sft.py
        - pipeline_lib/cli/launch.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/cli/writing.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/generator
        - data/${preset}/${key}/bank
        - data/${preset}/${key}/states.parquet
      params:
        - seed
        - language_model
        - tutored.${key}
        - sft
      outs:
        - data/${preset}/${key}/sft
      plots:
        - metrics/${preset}/${key}/plots/sft.json:
            cache: false
            x: step
            y: loss

  grpo:
    foreach: ${tutored}
    do:
      cmd: python -m stages.grpo "${key}"
      deps:
        - stages/grpo.py
        - pipeline_lib/cli/launch.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/cli/writing.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/verifier
        - pipeline_lib/generator
        - data/${preset}/${key}/bank
        - data/${preset}/${key}/states.parquet
        - data/${preset}/${key}/verifier
        - data/${preset}/${key}/sft
      params:
        - seed
        - tutored.${key}
        - grpo
      outs:
        - data/${preset}/${key}/grpo
      plots:
        - metrics/${preset}/${key}/plots/grpo.json:
            cache: false
            x: step
            y: reward

  sample:
    foreach: ${tutored}
    do:
      cmd: python -m stages.sample "${key}"
      deps:
        - stages/sample.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/cli/sampling.py
        - pipeline_lib/cli/writing.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/verifier
        - pipeline_lib/generator
        - data/${preset}/${key}/bank
        - data/${preset}/${key}/states.parquet
        - data/${preset}/${key}/verifier
        - data/${preset}/${key}/grpo
      params:
        - seed
        - tutored.${key}
        - sample
        - pool
      outs:
        - data/${preset}/${key}/pool.parquet
      metrics:
        - metrics/${preset}/${key}/pool.json:
            cache: false

  sample_sft:
    foreach: ${tutored}
    do:
      cmd: python -m stages.sample "${key}" --sft
      deps:
        - stages/sample.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/cli/sampling.py
        - pipeline_lib/cli/writing.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/verifier
        - pipeline_lib/generator
        - data/${preset}/${key}/bank
        - data/${preset}/${key}/states.parquet
        - data/${preset}/${key}/verifier
        - data/${preset}/${key}/sft
      params:
        - seed
        - tutored.${key}
        - sample
      outs:
        - data/${preset}/${key}/writers/sft.parquet
      metrics:
        - metrics/${preset}/${key}/pool_sft.json:
            cache: false

  baseline:
    matrix:
      course: ${tutored}
      baseline: ${baselines}
    cmd: python -m stages.baseline "${item.course}" "${item.baseline}"
    deps:
      - stages/baseline.py
      - pipeline_lib/cli/project.py
      - pipeline_lib/cli/sampling.py
      - pipeline_lib/cli/writing.py
      - pipeline_lib/core
      - pipeline_lib/course
      - pipeline_lib/concepts
      - pipeline_lib/tracers
      - pipeline_lib/tutor
      - pipeline_lib/verifier
      - pipeline_lib/generator
      - pipeline_lib/exam
      - data/${preset}/${item.course}/bank
      - data/${preset}/${item.course}/states.parquet
      - data/${preset}/${item.course}/verifier
      - data/${preset}/${item.course}/modules
      - data/${preset}/${item.course}/tracers
    params:
      - seed
      - language_model
      - tutored.${item.course}
      - baselines.${item.baseline}
      - sample
      - exam.rounds
      - exam.other_rounds
      - exam.history_lengths
    outs:
      - data/${preset}/${item.course}/writers/${item.baseline}.parquet
    metrics:
      - metrics/${preset}/${item.course}/pool_${item.baseline}.json:
          cache: false

  audit:
    foreach: ${tutored}
    do:
      cmd: python -m stages.audit "${key}"
      deps:
        - stages/audit.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/audit
        - data/${preset}/${key}/bank
        - data/${preset}/${key}/judged_bank.parquet
        - data/${preset}/${key}/pool.parquet
        - data/${preset}/${key}/writers
      params:
        - baselines
      outs:
        - data/${preset}/${key}/audited.parquet
      metrics:
        - metrics/${preset}/${key}/audit.json:
            cache: false

  markers:
    foreach: ${tutored}
    do:
      cmd: python -m stages.markers "${key}"
      deps:
        - stages/markers.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - data/${preset}/${key}/modules
      params:
        - seed
        - exam.markers
        - tracers
      outs:
        - data/${preset}/${key}/markers

  exam:
    foreach: ${tutored}
    do:
      cmd: python -m stages.exam "${key}"
      deps:
        - stages/exam.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/concepts
        - pipeline_lib/tracers
        - pipeline_lib/tutor
        - pipeline_lib/exam
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/tracers
        - data/${preset}/${key}/markers
        - data/${preset}/${key}/audited.parquet
      params:
        - seed
        - exam
      outs:
        - data/${preset}/${key}/served.parquet
      plots:
        - metrics/${preset}/${key}/plots/exam.json:
            cache: false
            x: round
            y: score
            template: metrics/exam.vega.json
        - metrics/${preset}/${key}/plots/ranks.json:
            cache: false
            x: student_rank
            y: concept_rank
            template: scatter
      metrics:
        - metrics/${preset}/${key}/exam.json:
            cache: false
        - metrics/${preset}/${key}/study.json:
            cache: false

  judge:
    foreach: ${tutored}
    do:
      cmd: python -m stages.judge "${key}"
      deps:
        - stages/judge.py
        - pipeline_lib/cli/project.py
        - pipeline_lib/core
        - pipeline_lib/course
        - pipeline_lib/generator
        - data/${preset}/${key}/audited.parquet
        - data/${preset}/${key}/served.parquet
      params:
        - seed
        - language_model
        - judge
      metrics:
        - metrics/${preset}/${key}/judge.json:
            cache: false

  report:
    cmd: python -m stages.report
    deps:
      - stages/report.py
      - pipeline_lib/cli/evaluated.py
      - pipeline_lib/cli/project.py
      - pipeline_lib/cli/reporting.py
      - pipeline_lib/core
      - pipeline_lib/course
      - pipeline_lib/concepts
      - pipeline_lib/tracers
      - pipeline_lib/tutor
      - pipeline_lib/report
      - data/${preset}
      - metrics/${preset}
    params:
      - courses
      - tutored
      - trace
      - evaluate
      - exam.markers
    outs:
      - data/${preset}.html
