"""Blend: boosted trees that correct a running estimate of ability and difficulty."""

import lightgbm
import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy import sparse
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.blend.features import features, learnt_effects, stored_effects
from pipeline_lib.tracers.log import Catalogue, Floats, Ints, Log, hold_out
from pipeline_lib.tracers.protocol import Tracer, Training, Weights


class BlendSettings(Settings):
    traits: NonNegativeInt = 8
    learning_rate: PositiveFloat = 0.1
    num_leaves: int = Field(63, ge=2)
    min_data_in_leaf: PositiveInt = 200
    num_iterations: PositiveInt = 300


def _loadings(training: Training, traits: int) -> Floats:
    """[items, 1 + traits]: general ability, then the directions in which results on concepts vary together."""
    log, concepts = training.log, training.catalogue.concepts
    answers, right = (np.bincount(log.item, weights, len(concepts)) for weights in (None, log.correct))
    surprise = log.correct.astype(float) - ((right + 3 * training.catalogue.average) / (answers + 3))[log.item]
    surprise -= (np.bincount(log.student, surprise) / (log.answered + 5))[log.student]
    cells = (log.student, concepts[log.item, 0])
    shape = (len(log.answered), len(training.catalogue.tree))
    total, count = (sparse.csr_array((values, cells), shape) for values in (surprise, np.ones_like(surprise)))
    total.data /= count.data + 3
    *_, axes = randomized_svd(total, min(traits, *shape), random_state=training.seed)
    directions = axes.T / (np.linalg.norm(axes, axis=0)[:, None] + 0.05)
    return np.column_stack([np.full(len(concepts), 0.7), 0.4 * directions[concepts[:, 0]]])


def _sets(training: Training) -> Ints:
    """[items]: a number shared by questions that tend to be asked in a row, as those of one assignment are.

    By label propagation: each question in turn joins the set that most of its neighbours in the log are in.
    """
    log, items = training.log, len(training.catalogue.concepts)
    pairs = (log.student[1:] == log.student[:-1]) & (log.item[1:] != log.item[:-1])
    links = sparse.csr_array((np.ones(pairs.sum()), (log.item[1:][pairs], log.item[:-1][pairs])), (items, items))
    links = links + links.T + 0.5 * sparse.eye_array(items)
    sets, rng = np.arange(items, dtype=np.int32), np.random.default_rng(training.seed)
    for _ in range(12):
        votes = links @ sparse.csr_array((rng.uniform(1, 1.01, items), (np.arange(items), sets)), (items, items))
        sets = np.where(rng.random(items) < 0.7, votes.argmax(axis=1), sets).astype(np.int32)
    return sets


class Blend(Tracer):
    settings_kind = BlendSettings

    def __init__(self, catalogue: Catalogue, settings: BlendSettings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.trees = lightgbm.Booster(model_str=weights["trees"].tobytes().decode())

    @classmethod
    def learn(cls, training: Training, settings: BlendSettings) -> Weights:
        log = training.log
        weights = {"loadings": _loadings(training, settings.traits), "sets": _sets(training)}
        table, logit = features(training.catalogue, log, learnt_effects(log, training.seed, weights), weights)
        options = settings.model_dump(exclude={"traits"}) | {
            "objective": "binary",
            "max_bin": 63,
            "feature_fraction": 0.25,
            "lambda_l2": 100,
            "early_stopping_round": 15,
            "feature_pre_filter": False,
            "deterministic": True,
            "force_col_wise": True,
            "seed": training.seed % 2**31,
            "verbose": -1,
        }
        rows = lightgbm.Dataset(table, log.correct, init_score=logit, params=options)
        fitting, checking = (
            rows.subset(np.flatnonzero(np.isin(log.student, side)).tolist()) for side in hold_out(log, training.seed)
        )
        trees = lightgbm.train(options, fitting, valid_sets=[checking])
        return weights | {"trees": np.frombuffer(trees.model_to_string().encode(), np.uint8)}

    def chances(self, log: Log) -> Floats:
        parts = []
        for _, part in log.in_parts():
            table, logit = features(self.catalogue, part, stored_effects(self.weights), self.weights)
            parts.append(expit(logit + self.trees.predict(table, raw_score=True)))
        return np.concatenate(parts)
