import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
import pytest
import warm

from pipeline_lib.cli.main import main
from pipeline_lib.memory.store import MEMORY_FOLDER
from pipeline_lib.questions.sources import Bank
from pipeline_lib.questions.variants.varied_bank import VariedBank
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.sources.reading import Reading, Tally

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "data" / "demo-course"
FIXTURES = ROOT / "data" / "fixtures"
RELEASED = ROOT / "tests" / "released" / "0.3.0"


def copy_course(source, target):
    """Commands write a memory into a course's folder, so tests work on a copy, with none."""
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns(MEMORY_FOLDER))


def make_course(parents, questions, answers):
    """From {concept: parent}, {question: concept} and (student, question, correct) rows."""
    concepts = pl.DataFrame({"concept_id": list(parents), "parent_id": list(parents.values())})
    asked = pl.DataFrame({"question_id": list(questions), "concept_id": list(questions.values())})
    responses = pl.DataFrame(answers, ["student_id", "question_id", "correct"], orient="row")
    return Reading(responses, asked, Tally(), concepts).course(seed=0)


def medium_questions(tracer):
    """The questions that a KT² tracer rates as of medium difficulty."""
    return tracer.catalogue.main_questions.filter(tracer.weights["level"][: tracer.catalogue.first_unseen] == 1)


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    """So that results can be held to an oracle closely. The pipeline's stages run as this machine would run them."""
    monkeypatch.setenv("KT4EQG_FLOAT32", "1")


@pytest.fixture(scope="session")
def demo():
    return read_folder(DEMO, remembered_answers=False).course(seed=0)


@pytest.fixture(scope="session")
def tracer(demo):
    from pipeline_lib.tracers.registry import fit_tracer

    return fit_tracer("kt2", demo.train)


@pytest.fixture
def demo_project(released_project, demo):
    """The released project, as if the `variants` stage had made none. So it loads quickly, and serves the bank."""
    bank = Bank(demo.bank_questions).questions()
    VariedBank.of(bank, keys={}, flagged=[], variants=[]).save(released_project / "data/demo/synthetic-maths/variants")
    return released_project


@pytest.fixture
def released_project(tmp_path, monkeypatch):
    """The current folder is the demo as version 0.3.0 reproduced it, with a real model's samples in its pool."""
    folder = shutil.copytree(RELEASED / "project", tmp_path / "project")
    copy_course(DEMO, folder / "data" / "demo-course")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def kt4eqg(monkeypatch, capsys):
    """Run a command. Returns its output, or with `fails=True` its message."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["kt4eqg", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert bool(ended.value.code) == fails, (ended.value.code, printed.err)
        return f"{ended.value.code}{printed.err}" if fails else printed.out + printed.err

    return run


class Shell:
    """Runs commands in a folder, as a user with the environment activated would."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, env

    def __call__(self, *words, fails=False):
        command = words[0].split() + [str(word) for word in words[1:]]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=900)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def stages(self, *names):
        return "".join(self(f"python -m stages.{name}") for name in names)


@pytest.fixture(scope="session")
def env():
    """Offline, with this environment's commands, and with warm.py's `python`."""
    with tempfile.TemporaryDirectory() as folder:
        address, client = f"{folder}/socket", Path(folder, "python")
        client.write_text(warm.CLIENT.format(python=sys.executable, address=address))
        client.chmod(0o755)
        path = os.pathsep.join([folder, str(Path(sys.executable).parent), os.environ["PATH"]])
        found = os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
        with subprocess.Popen([sys.executable, warm.__file__, address], env=found, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"ready\n"
            yield found
            server.kill()
