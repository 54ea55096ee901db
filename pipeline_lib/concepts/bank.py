"""The concepts that can be practised and their questions: what the verifier and generator learn from."""

from collections.abc import Mapping

import polars as pl

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.course.tables import Course


def question_bank(modules: Mapping[str, Course]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The leaves (`module, concept_id, name, topic`), and the questions with text whose main concept is one.

    `topic` is the leaf's place in the tree: the names of its two nearest ancestors below the root.
    """
    rows = []
    for name, module in modules.items():
        tree = Tree(module.concepts)
        for leaf in tree.leaves.tolist():
            parent = tree.parent[leaf]
            above = [tree.names[int(node)] for node in (tree.parent[max(parent, 0)], parent) if node > 0]
            rows.append((name, tree.ids[leaf], tree.names[leaf], " > ".join(above) or None))
    schema = dict.fromkeys(("module", "concept_id", "name", "topic"), pl.String)
    concepts = pl.DataFrame(rows, schema, orient="row")
    questions = pl.concat(module.main_questions for module in modules.values()).drop_nulls("text")
    questions = questions.filter(pl.col("concept_id").is_in(concepts["concept_id"].implode()))
    return concepts, questions.drop("difficulty")
