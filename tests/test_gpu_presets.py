"""The presets for GPUs, on a CPU: their own settings, with only sizes shrunk."""

import json
import shutil
import socket
from contextlib import chdir
from types import SimpleNamespace

import pytest
import torch
from conftest import ROOT, Shell
from safetensors.torch import load_file
from transformers import Qwen3Config

from pipeline_lib.cli import doctor, presets
from pipeline_lib.cli.launch import LaunchSettings
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.generator.needs import GB, Card

pytestmark = pytest.mark.xdist_group("presets")
COURSE = "xes3g5m"


def project(folder, preset, env=None):
    for name in ("pipeline_lib", "stages", "presets"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copytree(ROOT / "data/fixtures/kt2-release", folder / "data/raw/kt2-release")
    shutil.copy(ROOT / "dvc.yaml", folder)
    shell = Shell(folder, env)
    with chdir(folder):
        shell.params = presets.resolve(preset)
    shell.change = lambda changes: presets.write(folder / "params.yaml", presets.merge(shell.params, changes))
    shell.change({})
    return shell


@pytest.fixture(scope="module", params=["gpu", "paper"])
def shrunk(request, tmp_path_factory, env):
    run = project(tmp_path_factory.mktemp(request.param), request.param, env | {"KT4EQG_FLOAT32": "1"})
    run("dvc init --no-scm")
    run.listed = run("dvc stage list --name-only").split()
    run.params["courses"][COURSE]["modules"] = {"choose": 1, "classroom": {"students": 10, "min_questions": 3}}
    run.change(
        {
            "needs_gpu": False,
            "language_model": "tiny",
            "launch": {"processes_per_machine": 1, "fsdp": False},
            "verifier": {"model": "tiny", "epochs": min(run.params["verifier"]["epochs"], 1)},
            "sft": {"effective_batch_size": 4, "num_train_epochs": 1},
            "grpo": {"effective_batch_size": 8, "num_train_epochs": 0.5, "max_completion_length": 8}
            | {"max_steps": run.params["grpo"]["max_steps"] and 2},
            "sample": {"per_concept": 1, "max_new_tokens": 8},
            "pool": {"most_per_concept": 2},
            "baselines": {name: found | {"model": "tiny"} for name, found in run.params["baselines"].items()},
            "judge": {"model": "tiny", "questions": 2},
            "tracers": {name: {"width": 8, "max_epochs": 1} for name in ("dkt", "dckt")},
            "exam": {"rounds": 2, "other_rounds": [1], "history_lengths": [2]},
        }
    )
    stages = "read tree modules trace bank states verifier sft grpo sample markers"
    run.stages("doctor", "fetch", *(f"{stage} {COURSE}" for stage in stages.split()), f"sample {COURSE} --sft")
    run.stages(*(f"baseline {COURSE} {name}" for name in run.params["baselines"]), f"audit {COURSE}", f"exam {COURSE}")
    run.preset = request.param
    return run


def metrics(run, name):
    return json.loads((run.folder / f"metrics/{run.preset}/{COURSE}/{name}.json").read_text())


def test_it_resolves_and_runs_through_the_exam(shrunk):
    assert ("baseline@moocradar-promptcot" in shrunk.listed) == (shrunk.preset == "paper")
    assert f"evaluate@{COURSE}-dckt" in shrunk.listed
    scores = list(metrics(shrunk, "exam").values())[1]
    assert {"kt4eqg", "untrained", *(f"{name}_oracle" for name in shrunk.params["baselines"])} < scores.keys()
    assert scores["initial"] < scores["oracle"] <= scores["ceiling"]


def launched(**changes):
    with socket.create_server(("127.0.0.1", 0)) as free:
        return {"processes_per_machine": 1, "fsdp": False, "hosts": [], "port": free.getsockname()[1]} | changes


@pytest.mark.parametrize("shrunk", ["gpu"], indirect=True)
def test_sft_on_two_machines_equals_one_process(shrunk):
    weights = shrunk.folder / f"data/gpu/{COURSE}/sft/model.safetensors"
    one, curve = {name: w.clone() for name, w in load_file(weights).items()}, metrics(shrunk, "plots/sft")["curve"]
    weights.unlink()
    shrunk.change(
        {"launch": launched(hosts=["127.0.0.1"] * 2, remote_shell=["sh", "-c", 'env -u KT4EQG_FLOAT32 sh -c "$1"'])}
    )
    shrunk.stages(f"sft {COURSE}")
    torch.testing.assert_close(metrics(shrunk, "plots/sft")["curve"], curve, atol=1e-5, rtol=0)
    torch.testing.assert_close(load_file(weights), one, atol=1e-5, rtol=0)
    assert not (shrunk.folder / ".work" / "sft").exists()


def test_grpo_in_two_processes_shares_the_batch_and_learns_like_one(tmp_path, env):
    """Its samples differ with the processes' random numbers, so the weights can't be equal."""
    from test_generator import BRIEF, grpo, grpo_settings, job, letters, load

    load("tiny").save(tmp_path / "start")
    (tmp_path / "both.py").write_text(
        "import json; from pathlib import Path; from test_generator import *\n"
        "def reward(written, ids):\n    assert len(written) == 8\n    return letters(written, ids)\n"
        "print('CURVE', json.dumps(grpo.align(job(Path('two'), 'start'), BRIEF, reward, grpo_settings())))"
    )
    shell = Shell(tmp_path, env | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"})
    said = shell(*LaunchSettings(**launched(processes_per_machine=2)).command(0, ["both"]))
    (two,) = [json.loads(line[5:]) for line in said.splitlines() if line.startswith("CURVE")]
    one = grpo.align(job(tmp_path / "one", tmp_path / "start"), BRIEF, letters, grpo_settings())
    gains = [sum(step["reward"] for step in curve[-5:]) / 5 - curve[0]["reward"] for curve in (one, two)]
    assert len(one) == len(two) and min(gains) > 0.2 and gains[1] == pytest.approx(gains[0], abs=0.15)


def test_the_gpu_benchmark_runs_when_shrunk(tmp_path, env):
    run = project(tmp_path, "gpu", env)
    for name in ("benchmarks", "data/demo-course"):
        shutil.copytree(ROOT / name, tmp_path / name)
    assert run("python -m benchmarks.gpu --tiny").count("a second, peak") == 4


def test_a_checkpoint_is_found_only_by_the_same_job(tmp_path, monkeypatch):
    def folder(settings, content):
        (tmp_path / "in" / "deep").mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / "deep" / "file").write_text(content)
        with work_folder(tmp_path / "work", settings, tmp_path / "in") as work:
            return work

    assert (first := folder(1, "a")) == folder(1, "a") not in (folder(2, "a"), folder(1, "b"))
    monkeypatch.delenv("KT4EQG_FLOAT32")
    assert folder(1, "a") != first


@pytest.fixture
def examined(tmp_path, monkeypatch, kt4eqg):
    """What `doctor` says of a preset, where its models have Qwen3-8B's dimensions."""

    def examine(preset, gpus, changes=None, free=10_000, fails=True):
        sizes = {"intermediate_size": 12288, "num_hidden_layers": 36, "num_key_value_heads": 8}
        Qwen3Config(**sizes).save_pretrained(model := str(tmp_path / "8b"))
        run = project(tmp_path / "project", preset)
        models = {"language_model": model, "judge": {"model": model}, "verifier": {"model": "tiny"}}
        run.change(models | {"baselines": {name: {"model": model} for name in run.params["baselines"]}})
        run.change(changes or {})
        monkeypatch.chdir(run.folder)
        monkeypatch.setattr(doctor, "cards", lambda: [Card(size * GB, 2) for size in gpus])
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free * GB))
        assert doctor.parameters(model) == 8_190_735_360
        return kt4eqg("doctor", fails=fails)

    return examine


@pytest.mark.parametrize(("preset", "gpus"), [("gpu", [80]), ("paper", [80] * 8)])
def test_a_preset_is_valid_on_its_hardware(examined, preset, gpus):
    assert "Ready" in examined(preset, gpus, fails=False)


def test_every_fault_is_reported_at_once(examined, tmp_path):
    (tmp_path / "empty").mkdir()
    changes = {
        "courses": {name: {"source": {"path": "data/raw/absent"}} for name in ("xes3g5m", "moocradar")},
        "launch": {"processes_per_machine": 3},
        "grpo": {"use_vllm": True},
        "judge": {"model": str(tmp_path / "empty")},
        "exam": {"markers": ["gpt"]},
        "sample": {"top_k": 3},
    }
    said = examined("paper", [24, 24], changes, free=100)
    for fault in ["data/raw/absent", "2 GPUs", "divide among 3", "`sft` needs at least 46 GB", "100 free", "trl[vllm]"]:
        assert fault in said
    assert "Could not load" in said and "no tracer 'gpt'" in said and "top_k: no such" in said


def test_a_gpu_preset_without_a_gpu_says_so(examined):
    assert "needs a GPU" in examined("gpu", [])
