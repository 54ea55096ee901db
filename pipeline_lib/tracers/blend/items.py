"""What Blend learns about the items before it builds any feature: the traits they draw on, and the sets they form."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from pipeline_lib.tracers.log import Floats, Ints
from pipeline_lib.tracers.protocol import Training

# Each mean is shrunk toward its default by this many answers' worth.
ITEM_SHRINKAGE = 3
STUDENT_SHRINKAGE = 5
STUDENT_CONCEPT_SHRINKAGE = 3

GENERAL_LOADING = 0.7
"""How much every item draws on general ability."""
TRAIT_LOADING = 0.4
"""The greatest length of an item's loadings on the other traits."""
LENGTH_DAMPING = 0.05
"""This is added to a concept's length before dividing by it, so that a faint direction is not blown up."""

PROPAGATION_ROUNDS = 12
OWN_VOTE = 0.5
"""An item's vote for its own set, where each time that it follows or precedes another item counts as 1."""
TIE_BREAKER = 1.01
"""Each item's votes are scaled by a random factor between 1 and this."""
MOVING_SHARE = 0.7
"""The share of items that may move in a round. If all did, two neighbours could swap sets for ever."""


def trait_loadings(training: Training, traits: int) -> Floats:
    """Return [items, 1 + traits]: how much each item draws on general ability, and on each further trait.

    The traits are the directions in which students' results on concepts vary together, found by a truncated SVD.
    There are fewer than `traits` where there are fewer students or nodes than that.
    """
    residuals = _residuals_by_student_and_concept(training)
    _, _, axes = randomized_svd(residuals, min(traits, *residuals.shape), random_state=training.seed)
    directions = axes.T / (np.linalg.norm(axes, axis=0)[:, None] + LENGTH_DAMPING)
    main_concept = training.catalogue.concepts[:, 0]
    general = np.full(len(main_concept), GENERAL_LOADING)
    return np.column_stack([general, TRAIT_LOADING * directions[main_concept]])


def _residuals_by_student_and_concept(training: Training) -> sparse.csr_array:
    """Return [students, nodes]: the mean result on a concept, less what the items and the student's mean explain."""
    log = training.log
    catalogue = training.catalogue
    items = len(catalogue.concepts)
    answers = np.bincount(log.item, minlength=items)
    right = np.bincount(log.item, log.correct, minlength=items)
    item_share = (right + ITEM_SHRINKAGE * catalogue.average) / (answers + ITEM_SHRINKAGE)
    residual = log.correct.astype(float) - item_share[log.item]

    student = log.student
    student_mean = np.bincount(student, residual) / (log.answered + STUDENT_SHRINKAGE)
    residual -= student_mean[student]

    cells = (student, catalogue.concepts[log.item, 0])
    shape = (log.student_count, len(catalogue.tree))
    means = sparse.csr_array((residual, cells), shape)  # Rows that fall in one cell are summed.
    counts = sparse.csr_array((np.ones_like(residual), cells), shape)
    means.data /= counts.data + STUDENT_CONCEPT_SHRINKAGE
    return means


def question_sets(training: Training) -> Ints:
    """Return [items]: a number shared by questions that tend to be asked in a row, as those of one assignment are.

    The sets come from label propagation. Each question starts in a set of its own, and then repeatedly joins the set
    that most of its neighbours in the log are in.
    """
    log = training.log
    items = len(training.catalogue.concepts)
    student = log.student
    earlier_item = log.item[:-1]
    later_item = log.item[1:]
    are_neighbours = (student[1:] == student[:-1]) & (later_item != earlier_item)
    pairs = (later_item[are_neighbours], earlier_item[are_neighbours])
    follows = sparse.csr_array((np.ones(are_neighbours.sum()), pairs), (items, items))
    links = follows + follows.T + OWN_VOTE * sparse.eye_array(items)

    rng = np.random.default_rng(training.seed)
    sets = np.arange(items, dtype=np.int32)
    for _ in range(PROPAGATION_ROUNDS):
        vote_weights = rng.uniform(1, TIE_BREAKER, items)
        membership = sparse.csr_array((vote_weights, (np.arange(items), sets)), (items, items))
        votes = links @ membership
        may_move = rng.random(items) < MOVING_SHARE
        sets = np.where(may_move, votes.argmax(axis=1), sets).astype(np.int32)
    return sets
