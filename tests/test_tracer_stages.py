"""The stages that fit and test tracers, run in this process on a small project with two modules."""

import json
from pathlib import Path

import pytest

from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.concepts.modules import choose_modules
from pipeline_lib.core.artifacts import read_json, read_table, write_folder, write_json, write_table
from pipeline_lib.core.messages import UserError
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.registry import load_tracer, tracer_kind
from stages import ablate, classroom, evaluate, graph, markers, module_graphs, states, trace

COURSE = "maths"
PARAMS = {
    "preset": "test",
    "seed": 0,
    "courses": {COURSE: {"source": {}}},
    "tutored": {},
    "trace": {"model": "bkt"},
    "tracers": {"kt2": {}, "bkt": {}, "dckt": {"width": 8, "max_epochs": 1}},
    "evaluate": {"courses": {COURSE: None}, "compared": {"bkt": 3}, "ablations": {COURSE: ["no_prior"]}},
    "prompt": "short",
    "exam": {"history_lengths": [3, 5]},
}


def write_params(**changes):
    Path("params.yaml").write_text(json.dumps(PARAMS | changes))


@pytest.fixture(scope="module")
def course(demo):
    return demo.of_students(demo.students.head(30))


@pytest.fixture(scope="module")
def modules(course):
    return choose_modules(course, 2)


@pytest.fixture
def paths(course, modules, tmp_path, monkeypatch):
    """Enter a project that has run as far as the two graph stages, and return its course's paths."""
    monkeypatch.chdir(tmp_path)
    write_params()
    paths = Project().course_paths(COURSE)
    course.save(paths.read)
    course.save(paths.tree)
    with write_folder(paths.modules, "modules", names=list(modules)) as folder:
        for number, module in enumerate(modules.values(), 1):
            module.save(folder / str(number))
    graph.main(COURSE)
    module_graphs.main(COURSE)
    return paths


@pytest.fixture
def trainings(monkeypatch):
    """Collect the `Training` of every fit of BKT or DCKT."""
    collected = []

    def watch(kind):
        learn = kind.learn

        def watched_learn(training, settings):
            collected.append(training)
            return learn(training, settings)

        monkeypatch.setattr(kind, "learn", watched_learn)

    watch(tracer_kind("bkt"))
    watch(tracer_kind("dckt"))
    return collected


def test_the_graph_stage_writes_every_fold_and_counts_the_first(course, paths):
    assert read_table(paths.graph)["test_fold"].unique().sort().to_list() == [0, 1, 2, 3, 4]
    assert read_json(paths.metrics("graph")) == {"edges": transition_graph(course.train).height}


@pytest.mark.parametrize(
    ("stage", "arguments", "fits"),
    [(evaluate, ["bkt"], 3), (ablate, [], 1), (trace, [], 2), (markers, ["dckt"], 2)],
)
def test_each_fit_is_given_the_graph_of_its_own_training_students(paths, trainings, stage, arguments, fits):
    stage.main(COURSE, *arguments)
    assert len(trainings) == fits
    for training in trainings:
        assert training.graph.equals(transition_graph(training.course))


@pytest.mark.parametrize(
    ("stage", "arguments", "tracer"),
    [(evaluate, ["bkt"], "bkt"), (ablate, [], "dckt"), (trace, [], "bkt"), (markers, ["bkt"], "bkt")],
)
def test_checkpoints_are_not_found_again_once_the_graph_or_the_tracers_code_changes(
    paths, trainings, stage, arguments, tracer
):
    def checkpoint_folder():
        stage.main(COURSE, *arguments)
        return trainings[-1].work

    first = checkpoint_folder()
    assert checkpoint_folder() == first

    write_json(Project().paths.tracer_code(tracer), {"model.py": "another checksum"})
    with_other_code = checkpoint_folder()
    assert with_other_code != first

    for path in (paths.graph, paths.module_graphs):
        write_table(path, read_table(path).slice(1))
    assert checkpoint_folder() not in (first, with_other_code)


@pytest.mark.parametrize("uses_tree", [False, True])
def test_a_flat_tree_is_scored_for_any_tracer_that_uses_the_tree(modules, paths, monkeypatch, uses_tree):
    monkeypatch.setattr(tracer_kind("bkt"), "uses_tree", uses_tree)
    trace.main(COURSE)
    metrics = read_json(paths.metrics("trace"))
    assert list(metrics) == list(modules)
    assert all(("flat_tree" in scores) == uses_tree for scores in metrics.values())


def test_each_marker_has_its_own_folder_with_a_fit_for_each_module(modules, paths):
    markers.main(COURSE, "bkt")
    markers.main(COURSE, "kt2")
    for marker in ("bkt", "kt2"):
        folders = paths.module_markers(marker)
        assert list(folders) == list(modules)
        for name, folder in folders.items():
            tracer = load_tracer(folder)
            assert isinstance(tracer, tracer_kind(marker))
            assert set(tracer.tree.ids) == set(modules[name].concepts["concept_id"])


def test_evaluations_keep_the_clock_time_out_of_the_metrics(paths):
    evaluate.main(COURSE, "bkt")
    assert "seconds" in read_json(paths.evaluation("bkt"))
    figures = ["auc", "accuracy", "log_loss", "calibration_error", "cold_start"]
    assert list(read_json(paths.metrics("tracers/bkt"))) == figures


def test_the_classroom_is_scored_with_and_without_learning(paths):
    classroom.main(COURSE)
    assert list(read_json(paths.metrics("classroom"))) == ["updated", "fixed"]


def test_the_short_prompt_has_no_states(paths):
    states.main(COURSE)
    assert read_table(paths.states).is_empty()


def test_the_long_prompt_has_a_state_for_each_length_that_a_training_student_reaches(modules, paths):
    write_params(prompt="long")
    trace.main(COURSE)
    states.main(COURSE)
    table = read_table(paths.states)
    for name, module in modules.items():
        answers = module.train.responses["student_id"].value_counts()["count"]
        assert table.filter(module=name).height == (answers >= 3).sum() + (answers >= 5).sum()


def test_states_fall_back_on_whole_histories(course, tracer):
    table = states.module_states("all", course, tracer, lengths=[10_000])
    assert table.height == course.train.students.height
    assert (table["mastery"].list.len() == len(tracer.candidates)).all()


def test_an_exam_with_no_history_is_refused_before_any_training(paths):
    write_params(exam={"history_lengths": [10_000]})
    with pytest.raises(UserError, match="No test student has 10000 answers"):
        states.main(COURSE)
