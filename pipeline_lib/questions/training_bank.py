"""What the verifier and the generator learn from: the concepts that can be practised, and their bank questions."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.course.tables import Course

_CONCEPTS = pl.Schema(dict.fromkeys(("module", "concept_id", "name", "topic"), pl.String))
_TOPIC_LEVELS = 2


class TrainingBank(NamedTuple):
    """It holds no student's answers and no keys, so that changing either retrains nothing."""

    concepts: pl.DataFrame
    """`module, concept_id, name, topic`: a row for each leaf of each module's tree."""
    questions: pl.DataFrame
    """`question_id, concept_id, text, held_out`: the questions that have text, and a leaf as their main concept."""


def question_bank(modules: Mapping[str, Course]) -> TrainingBank:
    leaves = []
    for name, module in modules.items():
        tree = Tree(module.concepts)
        leaves += [(name, tree.ids[leaf], tree.names[leaf], _topic(tree, leaf)) for leaf in tree.leaves.tolist()]
    concepts = pl.DataFrame(leaves, _CONCEPTS, orient="row")

    questions = pl.concat(module.bank_questions for module in modules.values()).drop_nulls("text")
    on_leaves = questions.filter(pl.col("concept_id").is_in(concepts["concept_id"].implode()))
    return TrainingBank(concepts, on_leaves.select("question_id", "concept_id", "text", "held_out"))


def _topic(tree: Tree, leaf: int) -> str | None:
    """Describe a leaf's place in the tree by its nearest ancestors below the root, as in "Number > Fractions"."""
    names: list[str] = []
    ancestor = int(tree.parent[leaf])
    while ancestor > 0 and len(names) < _TOPIC_LEVELS:
        names.insert(0, tree.names[ancestor])
        ancestor = int(tree.parent[ancestor])
    return " > ".join(names) or None
