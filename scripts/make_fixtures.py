"""Write a tiny synthetic course in every source's format, each with that format's traps.

Run as `python -m scripts.make_fixtures data/fixtures`. All of them hold the answers that `answers` gives.
"""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import typer

from scripts.demo_questions import TOPICS

# Skill number, topic, name. The Chinese names are what the published data sets have in place of English.
SKILLS = [
    (skill, topic, name)
    for skill, (topic, name) in enumerate(((t, n) for t in ("Arithmetic", "Measurement") for n in TOPICS[t]), 1)
]
CHINESE = ["加法", "减法", "乘法", "除法", "周长", "面积", "时间", "钱币"]
STUDENTS, ANSWERS_EACH, QUESTIONS_EACH = 10, 12, 5


class Question(NamedTuple):
    id: int
    skills: list[int]
    text: str
    answer: str


class Answer(NamedTuple):
    serial: int
    student: int
    question: Question
    correct: int
    time: datetime


def questions() -> list[Question]:
    """Every fifth one has a second skill."""
    r = Random(0)
    return [
        Question(10 * skill + n, [skill, skill + 1] if n == 0 and skill < len(SKILLS) else [skill], text, str(answer))
        for skill, topic, name in SKILLS
        for n, (text, answer) in enumerate(TOPICS[topic][name](r)[:QUESTIONS_EACH])
    ]


def answers() -> list[Answer]:
    """Serial numbers pass 99, so that sorting them as text goes wrong."""
    r, rows = Random(1), list[Answer]()
    for student in range(1, STUDENTS + 1):
        for question in r.sample(questions(), ANSWERS_EACH):
            time = datetime(2026, 3, 1, 9) + timedelta(hours=7 * len(rows))
            rows.append(Answer(len(rows) + 1, student, question, int(r.random() < 0.2 + student / 14), time))
    return rows


def _by_student() -> list[tuple[int, list[Answer]]]:
    return [(student, list(rows)) for student, rows in groupby(answers(), lambda a: a.student)]


def _shuffled(rows: Iterable[Any]) -> list[Any]:
    rows = list(rows)
    return Random(2).sample(rows, len(rows))


def _joined(values: Iterable[object], separator: str = ",") -> str:
    return separator.join(map(str, values))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8")


def _json(path: Path, *documents: object) -> None:
    _write(path, "\n".join(json.dumps(document, ensure_ascii=False) for document in documents))


def _csv(path: Path, header: str, rows: Iterable[Sequence[object]], encoding: str = "utf-8", **form: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(header + "\n")
        csv.writer(file, lineterminator="\n", **form).writerows(rows)


def course(folder: Path) -> None:
    """A European spreadsheet's export, with a title, other headers, and no tree."""
    rows = [(a.student, a.question.id, ("no", "Yes")[a.correct], f"{a.time:%d/%m/%Y %H:%M}", "3b") for a in answers()]
    header = "Résultats (synthetic);;;;\n\nPupil;Question ID;IsCorrect;Date;Class"
    _csv(folder / "responses.csv", header, [*_shuffled(rows), (), (1, 10, "", "", "3b")], "cp1252", delimiter=";")
    listed = [(q.id, skill, q.text, q.answer) for q in questions() for skill in q.skills]
    _csv(folder / "questions.tsv", "question_id\tconcept_id\ttext\tanswer", listed, delimiter="\t")
    _csv(folder / "concepts.csv", "concept_id,name", [(skill, name) for skill, _, name in SKILLS], "utf-8-sig")
    _write(folder / "course.yaml", "synthetic: true\ncolumns:\n  student_id: Pupil")


def release(folder: Path, dataset: str) -> None:
    """Numbers as strings, a merged concept, a question on an inner node, and one outside the modules."""
    info = {
        str(q.id): {"content": q.text, "difficulty": "easy", "kc": CHINESE[q.skills[0] - 1]} for q in questions()
    } | {"99": {"content": "Outside the modules?", "difficulty": "hard", "kc": "其他"}}
    info["11"]["kc"], info["21"]["kc"] = "进位加法", "运算"
    _json(folder / "dataset" / dataset / "question_info.json", info)
    logs = [
        {
            "student_id": str(student),
            "exercises_logs": [*(str(a.question.id) for a in rows), "99"],
            "is_corrects": [*((a.correct, str(a.correct))[student % 2] for a in rows), 1],
        }
        for student, rows in _by_student()
    ]
    _json(folder / "dataset" / dataset / "recordings.jsonl", *logs)
    _json(folder / "KC_tree" / dataset / "merged_mapping.json", {"进位加法": "加法"})
    for module, root, leaves in (("Number_Module", "运算", CHINESE[:4]), ("Measure_Module", "测量", CHINESE[4:])):
        nodes = {leaf: {"parents": [root], "children": []} for leaf in leaves}
        nodes[root] = {"parents": [], "children": leaves}
        _json(folder / "KC_tree" / dataset / "subtree" / f"{module}_subtree.json", nodes)


def xes3g5m(folder: Path) -> None:
    """Padding, a student over two rows, tied times, two roots, one name under two parents, and a window file."""
    route = {
        skill: f"{topic}----{'基础' if skill % 2 else '应用'}----{CHINESE[skill - 1]}" for skill, topic, _ in SKILLS
    }
    described = {
        str(q.id): {"content": q.text, "kc_routes": [route[s] for s in q.skills], "answer": [q.answer], "options": {}}
        for q in questions()
    }
    described["12"] |= {"content": "Which is $$1+1$$? question_12-image_0", "options": {"A": "$$2$$", "B": "$$3$$"}}
    _json(folder / "metadata" / "questions.json", described)
    lines = []
    for student, rows in _by_student():
        for part in (rows[:8], rows[8:]):
            columns: list[list[object]] = [
                [a.question.id for a in part],
                [_joined(a.question.skills, "_") for a in part],
                [a.correct for a in part],
                [int(part[0].time.replace(tzinfo=UTC).timestamp() * 1000)] * len(part),
                [1] * len(part),
            ]
            lines.append([0, student, *(_joined([*column, *[-1] * (8 - len(part))]) for column in columns)])
    header, level = "fold,uid,questions,concepts,responses,timestamps", folder / "question_level"
    _csv(level / "train_valid_sequences_quelevel.csv", f"{header},selectmasks", lines[:16])
    _csv(level / "test_quelevel.csv", header, [line[:-1] for line in lines[16:]])
    _csv(level / "test_window_sequences_quelevel.csv", f"{header},selectmasks", lines[16:])


def moocradar(folder: Path) -> None:
    """Python literals, one of which is broken, and answers out of time order."""
    problems = [
        {
            "problem_id": f"Pm_{q.id}",
            "detail": repr({"content": q.text, "option": {"A": q.answer, "B": "0"}, "answer": '["A"]'}),
            "concepts": [CHINESE[skill - 1] for skill in q.skills],
        }
        for q in questions()
    ]
    problems[3]["detail"] = "{'content': 'it's broken'}"
    _json(folder / "problem.json", *problems)
    logs = [
        [
            {"problem_id": f"Pm_{a.question.id}", "user_id": f"U_{student}", "is_correct": a.correct, "score": None}
            | {"submit_time": str(a.time)}
            for a in _shuffled(rows)
        ]
        for student, rows in _by_student()
    ]
    _json(folder / "student-problem-fine.json", [{"seq": log} for log in logs])


def assistments(folder: Path) -> None:
    name = {skill: name for skill, _, name in SKILLS} | {6: "Area (cm²), café"}
    rows = answers()
    per_skill = [
        (a.serial, a.student, a.question.id, a.correct, s, name[s], "½") for a in rows for s in a.question.skills
    ]
    header = "order_id,user_id,problem_id,correct,skill_id,skill_name,answer_text"
    no_skill = (900, 1, 99, 1, "", "", "")
    _csv(folder / "2009.csv", header, _shuffled([*per_skill, *per_skill[:5], no_skill]), "latin-1")
    collapsed = [
        (a.serial, a.student, a.question.id, a.correct, _joined(a.question.skills, "_"), name[a.question.skills[0]], "")
        for a in rows
    ]
    _csv(folder / "2009-collapsed.csv", header, [*collapsed, no_skill], "latin-1")
    timed = [
        (a.student, a.question.id, s, name[s], f"{a.time}{'.25' * (a.serial % 2)}", a.correct, 'a "b",\nc')
        for a in rows
        for s in a.question.skills[:1]
    ]
    odd = [(1, 10, 1, name[1], "2026-01-01 00:00:00", 0.375, ""), (1, 99, "", "", "2026-01-01 00:00:00", 1, "")]
    _csv(folder / "2012.csv", "user_id,problem_id,skill_id,skill,start_time,correct,actions", _shuffled(timed + odd))
    floats = [(a.student, a.serial, a.question.skills[0], float(a.correct)) for a in rows]
    _csv(folder / "2015.csv", "user_id,log_id,sequence_id,correct", _shuffled([*floats, (1, 900, 1, 0.6)]))
    tied = [
        (a.student, 0.5, a.serial, name[a.question.skills[0]], a.question.id, 1_100_000_000 + a.serial // 3, a.correct)
        for a in rows
    ]
    tied.append((1, 0.5, 900, "noskill", 99, 1_100_000_000, 1))
    _csv(folder / "2017.csv", "studentId,AveCorrect,action_num,skill,problemId,startTime,correct", _shuffled(tied))


def folds(four: Path, three: Path) -> None:
    """Four lines with two ids and a row per skill; three lines with a length and trailing commas."""
    students = _by_student()
    for fold in range(5):
        lines = []
        for student, rows in students[fold::5]:
            cells = [(a.question.id, skill, a.correct) for a in rows for skill in a.question.skills]
            lines += [f"{100 + student},{student}", *map(_joined, zip(*cells, strict=True))]
        _write(four / f"synthetic_pid_test{fold + 1}.csv", "\n".join(lines))
    _json(four / "skill.json", {name: skill for skill, _, name in SKILLS})
    lines = []
    for _, rows in students:
        lines += [str(len(rows)), _joined(a.question.skills[0] for a in rows) + ",", _joined(a.correct for a in rows)]
    _write(three / "synthetic.csv", "\n".join(lines))


def main(folder: Path) -> None:
    course(folder / "course")
    release(folder / "kt2-release", "XES3G5M")
    release(folder / "kt2-release", "MOOCRadar")
    xes3g5m(folder / "xes3g5m")
    moocradar(folder / "moocradar")
    assistments(folder / "assistments")
    folds(folder / "four-line-folds", folder / "three-line-folds")
    english = [("XES3G5M", chinese, name) for chinese, (*_, name) in zip(CHINESE, SKILLS, strict=True)]
    _csv(folder / "concept-names-en.csv", "dataset,concept_id,name", english)
    _write(folder / "README.md", "Synthetic data in each source's format, made by `scripts/make_fixtures.py`.")


if __name__ == "__main__":
    typer.run(main)
