import sys
from pathlib import Path

import polars as pl
import pytest

from pipeline_lib.cli.main import main
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.sources.reading import Reading, Tally

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "data" / "demo-course"
FIXTURES = ROOT / "data" / "fixtures"


def make_course(parents, questions, answers):
    """From {concept: parent}, {question: concept} and (student, question, correct) rows."""
    concepts = pl.DataFrame({"concept_id": list(parents), "parent_id": list(parents.values())})
    asked = pl.DataFrame({"question_id": list(questions), "concept_id": list(questions.values())})
    responses = pl.DataFrame(answers, ["student_id", "question_id", "correct"], orient="row")
    return Reading(responses, asked, Tally(), concepts).course(seed=0)


@pytest.fixture(scope="session")
def demo():
    return read_folder(DEMO).course(seed=0)


@pytest.fixture(scope="session")
def tracer(demo):
    from pipeline_lib.tracers.registry import fit_tracer

    return fit_tracer("kt2", demo.train)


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
