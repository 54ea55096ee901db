"""Read our own course format: a folder with `responses`, `questions` and `concepts` tables, and perhaps a memory."""

from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.tables import CONCEPTS, QUESTIONS, conform, main_rows
from pipeline_lib.memory.store import ANSWERS, Memory
from pipeline_lib.questions.checks import asks_something
from pipeline_lib.questions.lookup import as_originals, content_ids, with_question_ids
from pipeline_lib.sources.answers import each_answer_once, note_possible_copies, one_row_per_answer, read_answers
from pipeline_lib.sources.course_file import CourseFile
from pipeline_lib.sources.files import SUFFIXES
from pipeline_lib.sources.layout import answer_files, table_file
from pipeline_lib.sources.problems import Problems
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.syllabus import read_concepts, read_questions

AnswersByFile = dict[Path, pl.DataFrame]
_LOGGED_QUESTION = pl.Schema({"row": pl.UInt32(), "question_id": pl.String(), "concept_id": pl.String()})


def read_folder(folder: Path, most_rows: int | None = 5, remembered_answers: bool = True) -> Reading:
    """Read a course, or raise one error that lists every problem, naming up to `most_rows` rows of each kind.

    The answers that the course's memory holds count too, unless `remembered_answers` is false.
    """
    paths = answer_files(folder)
    if not paths:
        raise UserError(f"{folder} is not a course: a folder with a `responses` table, as {some(SUFFIXES)}.")
    settings = CourseFile.of(folder)
    memory = Memory.of(folder)
    tally = Tally()
    problems = Problems(most_rows)

    # 1. Read the user's tables.
    files = {path: read_answers(path, settings, tally, problems) for path in paths}
    bank, concepts = _bank_and_concepts(folder, files, settings, problems)
    concept_ids = pl.concat([bank["concept_id"], concepts["concept_id"]]).drop_nulls()

    # 2. Find each answer's question, in the bank or among the class's new questions.
    new_questions = memory.known_questions()
    in_bank = main_rows(bank).select("question_id", "concept_id", content_id=content_ids(pl.col("text")))
    known = pl.concat([in_bank, new_questions.drop("source")])
    files = {path: with_question_ids(rows, known) for path, rows in files.items()}
    for path, rows in files.items():
        _report_unknown_questions(as_originals(rows, bank["question_id"]), known, concept_ids, path, problems)
    problems.stop_if_any()

    # 3. Count each answer once.
    tables = [one_row_per_answer(rows, path, tally) for path, rows in files.items()]
    note_possible_copies(tables)
    if remembered_answers:
        tables.append(with_question_ids(memory.read(ANSWERS).drop_nulls("question_id"), known))
        tally.rows_read += tables[-1].height
    answers = each_answer_once(tables, tally)

    # 4. List the answered questions that the bank lacks, so that their answers count as evidence.
    others = _answered_outside_the_bank(as_originals(answers, bank["question_id"]), bank, new_questions)
    others = others.filter(pl.col("concept_id").is_in(concept_ids.implode()))
    if others.height:
        note(f"{others.height} answered questions are not in the bank. Their answers count toward their concepts.")
    questions = pl.concat([conform(bank.drop_nulls("concept_id"), QUESTIONS), conform(others, QUESTIONS)])
    return Reading(answers, questions, tally, concepts, synthetic=settings.synthetic)


def read_bank(folder: Path) -> pl.DataFrame | None:
    """Read a course's `questions` table alone, as a row per question in order of id, or return None if it has none."""
    path = table_file(folder, "questions") if folder.is_dir() else None
    if path is None:
        return None
    problems = Problems()
    bank, _ = _bank_and_concepts(folder, {}, CourseFile.of(folder), problems)
    problems.stop_if_any()
    bank = bank.drop_nulls("concept_id")
    if bank.is_empty():
        raise UserError(f"{path} has no question with a concept_id.")
    return main_rows(bank).sort("question_id")


def _bank_and_concepts(
    folder: Path, files: AnswersByFile, settings: CourseFile, problems: Problems
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Read the questions and the concepts. Without a `questions` table, the answers say each question's concepts."""
    questions_path = table_file(folder, "questions")
    if questions_path:
        banks = {questions_path: read_questions(questions_path, settings, problems)}
    else:
        banks = {path: _questions_named_in(rows) for path, rows in files.items() if "concept_id" in rows}
    if not banks:
        raise UserError(f"{folder} needs a `questions` table, or a concept_id column in {next(iter(files)).name}.")

    concepts_path = table_file(folder, "concepts")
    concepts = read_concepts(concepts_path, settings, problems) if concepts_path else CONCEPTS.to_frame()
    has_own_tree = concepts["parent_id"].count() > 0
    if has_own_tree:
        for path, rows in banks.items():
            outside = rows.drop_nulls("concept_id").join(concepts, on="concept_id", how="anti", maintain_order="left")
            problems.add(path, outside, "unknown concept {concept_id!r}. Give it a place in the concepts table.")
    return pl.concat(conform(rows, QUESTIONS) for rows in banks.values()), concepts


def _questions_named_in(answers: pl.DataFrame) -> pl.DataFrame:
    in_file_order = answers.select("row", "question_id", "concept_id").sort("row")
    return in_file_order.unique(["question_id", "concept_id"], keep="first", maintain_order=True)


def _report_unknown_questions(
    answers: pl.DataFrame, known: pl.DataFrame, concept_ids: pl.Series, path: Path, problems: Problems
) -> None:
    """Report each question that isn't known, unless it is logged by its text beside one of the course's concepts."""
    unknown = answers.filter(~pl.col("question_id").is_in(known["question_id"].implode()))
    unknown = conform(unknown, _LOGGED_QUESTION).sort("row").unique("question_id", keep="first", maintain_order=True)
    is_text = pl.col("question_id").map_elements(asks_something, pl.Boolean)
    has_concept = pl.col("concept_id").is_in(concept_ids.implode()).fill_null(False)
    problems.add(
        path,
        unknown.filter(~(is_text & has_concept)),
        "unknown question {question_id!r}. Add it to the questions table, or remove its answers.",
    )


def _answered_outside_the_bank(answers: pl.DataFrame, bank: pl.DataFrame, new_questions: pl.DataFrame) -> pl.DataFrame:
    """Return `question_id, concept_id, source`: from the memory where it has the question, else from the answer."""
    outside = answers.filter(~pl.col("question_id").is_in(bank["question_id"].implode()))
    remembered = new_questions.drop("content_id").join(outside, on="question_id", how="semi", maintain_order="left")
    as_logged = outside.drop_nulls("concept_id").select("question_id", "concept_id", source=pl.lit("generated"))
    return pl.concat([remembered, as_logged]).unique("question_id", keep="first", maintain_order=True)
