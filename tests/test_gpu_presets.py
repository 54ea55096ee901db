"""The presets for GPUs, on a CPU: their own settings, with only sizes shrunk."""

import json
import shutil
from contextlib import chdir
from statistics import fmean
from types import SimpleNamespace

import pytest
import torch
from conftest import ROOT, Shell
from safetensors.torch import load_file
from test_server import free_port
from transformers import Qwen3Config

from pipeline_lib.core.resuming import work_folder
from pipeline_lib.generator.model import load
from pipeline_lib.generator.needs import GB, Card
from pipeline_lib.project import doctor, presets
from pipeline_lib.project.launch import LaunchSettings

pytestmark = pytest.mark.xdist_group("presets")
STAGES_OF_A_COURSE = (
    "read",
    "tree",
    "modules",
    "module_graphs",
    "trace",
    "bank",
    "states",
    "verifier",
    "sft",
    "grpo",
    "sample",
    "variants",
    "verify_variants",
)
COURSE = "xes3g5m"


class PresetProject(Shell):
    """A copy of the project under one preset, with fixtures in place of the papers' data."""

    def __init__(self, folder, preset, env=None):
        super().__init__(folder, env)
        for name in ("pipeline_lib", "stages", "presets"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copytree(ROOT / "data/fixtures/kt2-release", folder / "data/raw/kt2-release")
        shutil.copy(ROOT / "dvc.yaml", folder)
        self.preset = preset
        with chdir(folder):
            self.params = presets.resolve(preset)
        self.change({})

    def change(self, changes):
        self.params = presets.merge(self.params, changes)
        presets.write(self.folder / "params.yaml", self.params)

    def metrics(self, name):
        return json.loads((self.folder / f"metrics/{self.preset}/{COURSE}/{name}.json").read_text())


def shrink(project):
    """Make every model tiny and every count small, but keep each of the preset's choices of method."""
    params = project.params
    params["courses"][COURSE]["modules"] = {"choose": 1, "classroom": {"students": 10, "min_questions": 3}}
    project.change(
        {
            "needs_gpu": False,
            "language_model": "tiny",
            "launch": {"processes_per_machine": 1, "fsdp": False},
            "verifier": {"model": "tiny", "epochs": min(params["verifier"]["epochs"], 1)},
            "sft": {"effective_batch_size": 4, "num_train_epochs": 1},
            "grpo": {
                "effective_batch_size": 8,
                "num_train_epochs": 0.5,
                "max_completion_length": 8,
                "max_steps": None if params["grpo"]["max_steps"] is None else 2,
            },
            "sample": {"per_concept": 1, "max_new_tokens": 8},
            "pool": {"most_per_concept": 2},
            "baselines": {name: baseline | {"model": "tiny"} for name, baseline in params["baselines"].items()},
            "judge": {"model": "tiny", "questions": 2},
            "tracers": {name: {"width": 8, "max_epochs": 1} for name in ("dkt", "dckt")},
            "exam": {"rounds": 2, "other_rounds": [1], "history_lengths": [2]},
        }
    )


@pytest.fixture(scope="module", params=["gpu", "paper"])
def shrunk(request, tmp_path_factory, env):
    """A shrunk preset that has run through the exam. `listed_stages` are DVC's for the preset as it comes."""
    project = PresetProject(tmp_path_factory.mktemp(request.param), request.param, env | {"KT4EQG_FLOAT32": "1"})
    project("dvc init --no-scm")
    project.listed_stages = project("dvc stage list --name-only").split()
    shrink(project)
    project.stages("code", "doctor", "fetch")
    for stage in STAGES_OF_A_COURSE:
        project.stages(f"{stage} {COURSE}")
    for tracer in project.params["exam"]["markers"]:
        project.stages(f"markers {COURSE} {tracer}")
    project.stages(f"sample {COURSE} --sft")
    for baseline in project.params["baselines"]:
        project.stages(f"baseline {COURSE} {baseline}")
    project.stages(f"audit {COURSE}", f"exam {COURSE}")
    return project


def test_it_resolves_and_runs_through_the_exam(shrunk):
    assert ("baseline@moocradar-promptcot" in shrunk.listed_stages) == (shrunk.preset == "paper")
    assert f"evaluate@{COURSE}-dckt" in shrunk.listed_stages
    _format_version, scores, *_ = shrunk.metrics("exam").values()
    assert {"kt4eqg", "untrained", *(f"{name}_oracle" for name in shrunk.params["baselines"])} < scores.keys()
    assert scores["initial"] < scores["oracle"] <= scores["ceiling"]


def launch_settings(**changes):
    return {"processes_per_machine": 1, "fsdp": False, "hosts": [], "port": free_port()} | changes


@pytest.mark.parametrize("shrunk", ["gpu"], indirect=True)
def test_sft_on_two_machines_equals_one_process(shrunk):
    weights_file = shrunk.folder / f"data/gpu/{COURSE}/sft/model.safetensors"
    one_process_weights = {name: weight.clone() for name, weight in load_file(weights_file).items()}
    one_process_curve = shrunk.metrics("plots/sft")["curve"]
    weights_file.unlink()

    # The second "machine" is a shell on this one that, like ssh, doesn't inherit the choice of precision.
    local_shell = ["sh", "-c", 'env -u KT4EQG_FLOAT32 sh -c "$1"']
    shrunk.change({"launch": launch_settings(hosts=["127.0.0.1", "127.0.0.1"], remote_shell=local_shell)})
    shrunk.stages(f"sft {COURSE}")
    torch.testing.assert_close(shrunk.metrics("plots/sft")["curve"], one_process_curve, atol=1e-5, rtol=0)
    torch.testing.assert_close(load_file(weights_file), one_process_weights, atol=1e-5, rtol=0)
    assert not (shrunk.folder / ".work" / "sft").exists()


GRPO_ON_HALF_BATCHES = """
import json
from pathlib import Path
from test_generator import run_grpo, share_of_letters

def reward(completions, concept_ids):
    assert len(completions) == 8
    return share_of_letters(completions, concept_ids)

print("CURVE", json.dumps(run_grpo(Path("two"), "start", reward)))
"""


def test_grpo_in_two_processes_shares_the_batch_and_learns_like_one(tmp_path, env):
    """Its samples differ with the processes' random numbers, so the weights can't be equal."""
    from test_generator import run_grpo

    def gain(curve):
        rewards = [step["reward"] for step in curve]
        return fmean(rewards[-5:]) - rewards[0]

    load("tiny").save(tmp_path / "start")
    (tmp_path / "half_batches.py").write_text(GRPO_ON_HALF_BATCHES)
    shell = Shell(tmp_path, env | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"})
    printed = shell(*LaunchSettings(**launch_settings(processes_per_machine=2)).command(0, ["half_batches"]))
    (curve_line,) = [line for line in printed.splitlines() if line.startswith("CURVE")]
    two_processes = json.loads(curve_line.removeprefix("CURVE"))
    one_process = run_grpo(tmp_path / "one", tmp_path / "start")

    assert len(two_processes) == len(one_process)
    assert min(gain(one_process), gain(two_processes)) > 0.2
    assert gain(two_processes) == pytest.approx(gain(one_process), abs=0.15)


def test_the_gpu_benchmark_runs_when_shrunk(tmp_path, env):
    project = PresetProject(tmp_path, "gpu", env)
    for name in ("benchmarks", "data/demo-course"):
        shutil.copytree(ROOT / name, tmp_path / name)
    assert project("python -m benchmarks.gpu --tiny").count("a second, peak") == 4


def test_a_checkpoint_is_found_only_by_the_same_job(tmp_path, monkeypatch):
    input_file = tmp_path / "in" / "deep" / "file"
    input_file.parent.mkdir(parents=True)

    def folder_for(settings, content):
        input_file.write_text(content)
        with work_folder(tmp_path / "work", settings, tmp_path / "in") as folder:
            return folder

    first = folder_for(1, "a")
    assert folder_for(1, "a") == first
    assert folder_for(2, "a") != first
    assert folder_for(1, "b") != first
    monkeypatch.delenv("KT4EQG_FLOAT32")
    assert folder_for(1, "a") != first


@pytest.fixture
def run_doctor(tmp_path, monkeypatch, kt4eqg):
    """What `doctor` says of a preset, where its models have Qwen3-8B's dimensions. Sizes are in GB."""

    def run(preset, gpu_sizes, changes=None, free_disk=10_000, fails=True):
        model = str(tmp_path / "8b")
        Qwen3Config(intermediate_size=12288, num_hidden_layers=36, num_key_value_heads=8).save_pretrained(model)
        assert doctor.count_parameters(model) == 8_190_735_360

        project = PresetProject(tmp_path / "project", preset)
        project.change(
            {
                "language_model": model,
                "judge": {"model": model},
                "verifier": {"model": "tiny"},
                "baselines": {name: {"model": model} for name in project.params["baselines"]},
            }
        )
        project.change(changes or {})
        monkeypatch.chdir(project.folder)
        monkeypatch.setattr(doctor, "find_gpus", lambda: [Card(size * GB, weight_bytes=2) for size in gpu_sizes])
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_disk * GB))
        return kt4eqg("doctor", fails=fails)

    return run


@pytest.mark.parametrize(("preset", "gpu_sizes"), [("gpu", [80]), ("paper", [80] * 8)])
def test_a_preset_is_valid_on_its_hardware(run_doctor, preset, gpu_sizes):
    assert "Ready" in run_doctor(preset, gpu_sizes, fails=False)


def test_every_fault_is_reported_at_once(run_doctor, tmp_path):
    (tmp_path / "empty").mkdir()
    changes = {
        "courses": {name: {"source": {"path": "data/raw/absent"}} for name in ("xes3g5m", "moocradar")},
        "launch": {"processes_per_machine": 3},
        "grpo": {"use_vllm": True},
        "judge": {"model": str(tmp_path / "empty")},
        "exam": {"markers": ["gpt"]},
        "sample": {"top_k": 3},
    }
    message = run_doctor("paper", [24, 24], changes, free_disk=100)
    for fault in [
        "data/raw/absent",
        "2 GPUs",
        "divide among 3",
        "`sft` needs at least 46 GB",
        "100 free",
        "trl[vllm]",
        "Could not load",
        "no tracer 'gpt'",
        "top_k: no such",
    ]:
        assert fault in message


def test_a_gpu_preset_without_a_gpu_says_so(run_doctor):
    assert "needs a GPU" in run_doctor("gpu", [])
