# Files -> course -> tree and graph -> tracer; bank -> verifier -> SFT -> GRPO -> questions -> exam -> report.
# A stage depends on its code through a file in code.checksums/, which covers everything that it imports.
stages:
  code:
    cmd: python -m stages.code
    deps:
      - pipeline_lib
      - stages
    outs:
      - data/${preset}/code.checksums

  doctor:
    cmd: python -m stages.doctor
    deps:
      - data/${preset}/code.checksums/stages/doctor.json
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
      - data/${preset}/code.checksums/stages/fetch.json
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
        - data/${preset}/code.checksums/stages/read.json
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
        - data/${preset}/code.checksums/stages/tree.json
        - data/${preset}/${key}/read
        - ${item.source.path}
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
        - data/${preset}/code.checksums/stages/graph.json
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
        - data/${preset}/code.checksums/stages/modules.json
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

  module_graphs:
    foreach: ${courses}
    do:
      cmd: python -m stages.module_graphs "${key}"
      deps:
        - data/${preset}/code.checksums/stages/module_graphs.json
        - data/${preset}/${key}/modules
      outs:
        - data/${preset}/${key}/module_graphs.parquet

  trace:
    foreach: ${courses}
    do:
      cmd: python -m stages.trace "${key}"
      deps:
        - data/${preset}/code.checksums/stages/trace.json
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/module_graphs.parquet
        - data/${preset}/code.checksums/tracers/${trace.model}.json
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
        - data/${preset}/code.checksums/stages/policies.json
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/tracers
        - data/${preset}/code.checksums/tracers/${trace.model}.json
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
      - data/${preset}/code.checksums/stages/evaluate.json
      - data/${preset}/${item.course}/read
      - data/${preset}/${item.course}/graph.parquet
      - data/${preset}/code.checksums/tracers/${item.tracer}.json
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
        - data/${preset}/code.checksums/stages/ablate.json
        - data/${preset}/${key}/read
        - data/${preset}/${key}/graph.parquet
        - data/${preset}/code.checksums/tracers/dckt.json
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
        - data/${preset}/code.checksums/stages/classroom.json
        - data/${preset}/${key}/tree
        - data/${preset}/code.checksums/tracers/kt2.json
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
      - data/${preset}/code.checksums/stages/tabulate.json
      - data/${preset}/evaluation
    params:
      - evaluate
    outs:
      - metrics/${preset}/tracers.md:
          cache: false

  variants:
    foreach: ${tutored}
    do:
      cmd: python -m stages.variants "${key}"
      deps:
        - data/${preset}/code.checksums/stages/variants.json
        - data/${preset}/${key}/read/questions.parquet
      params:
        - seed
        - variants
      outs:
        - data/${preset}/${key}/variants
      metrics:
        - metrics/${preset}/${key}/variants.json:
            cache: false

  bank:
    foreach: ${tutored}
    do:
      cmd: python -m stages.bank "${key}"
      deps:
        - data/${preset}/code.checksums/stages/bank.json
        - data/${preset}/${key}/modules
      outs:
        - data/${preset}/${key}/bank

  verifier:
    foreach: ${tutored}
    do:
      cmd: python -m stages.verifier "${key}"
      deps:
        - data/${preset}/code.checksums/stages/verifier.json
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
        - data/${preset}/code.checksums/stages/compare_verifier.json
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
        - data/${preset}/code.checksums/stages/states.json
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/tracers
        - data/${preset}/code.checksums/tracers/${trace.model}.json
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
        - data/${preset}/code.checksums/stages/sft.json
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
        - data/${preset}/code.checksums/stages/grpo.json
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
        - data/${preset}/code.checksums/stages/sample.json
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
        - data/${preset}/code.checksums/stages/sample.json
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
      - data/${preset}/code.checksums/stages/baseline.json
      - data/${preset}/${item.course}/bank
      - data/${preset}/${item.course}/states.parquet
      - data/${preset}/${item.course}/verifier
      - data/${preset}/${item.course}/modules
      - data/${preset}/${item.course}/tracers
      - data/${preset}/code.checksums/tracers/${trace.model}.json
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

  verify_variants:
    foreach: ${tutored}
    do:
      cmd: python -m stages.verify_variants "${key}"
      deps:
        - data/${preset}/code.checksums/stages/verify_variants.json
        - data/${preset}/${key}/variants
        - data/${preset}/${key}/bank
        - data/${preset}/${key}/verifier
      outs:
        - data/${preset}/${key}/writers/variants.parquet

  audit:
    foreach: ${tutored}
    do:
      cmd: python -m stages.audit "${key}"
      deps:
        - data/${preset}/code.checksums/stages/audit.json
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
    matrix:
      course: ${tutored}
      tracer: ${exam.markers}
    cmd: python -m stages.markers "${item.course}" ${item.tracer}
    deps:
      - data/${preset}/code.checksums/stages/markers.json
      - data/${preset}/${item.course}/modules
      - data/${preset}/${item.course}/module_graphs.parquet
      - data/${preset}/code.checksums/tracers/${item.tracer}.json
    params:
      - seed
      - tracers.${item.tracer}
    outs:
      - data/${preset}/${item.course}/markers/${item.tracer}

  marker_list:
    foreach: ${tutored}
    do:
      cmd: python -m stages.marker_list "${key}"
      deps:
        - data/${preset}/code.checksums/stages/marker_list.json
      params:
        - exam.markers
      outs:
        - data/${preset}/${key}/markers/list.json

  exam:
    foreach: ${tutored}
    do:
      cmd: python -m stages.exam "${key}"
      deps:
        - data/${preset}/code.checksums/stages/exam.json
        - data/${preset}/${key}/modules
        - data/${preset}/${key}/tracers
        - data/${preset}/${key}/markers
        - data/${preset}/${key}/audited.parquet
        - data/${preset}/code.checksums/tracers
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
        - data/${preset}/code.checksums/stages/judge.json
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
      - pipeline_lib/exports/templates/base.html
      - pipeline_lib/exports/templates/report.html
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
