"""Blend: boosted trees that correct a running estimate of ability and difficulty."""

import lightgbm
import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy import sparse
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.blend.features import features, learnt_effects, stored_effects
from pipeline_lib.tracers.log import Catalogue, Floats, Log, hold_out
from pipeline_lib.tracers.protocol import Tracer, Training, Weights

_ROWS_AT_ONCE = 500_000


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
    surprise = log.correct - ((right + 3 * training.catalogue.average) / (answers + 3))[log.item]
    surprise -= (np.bincount(log.student, surprise) / (log.answered + 5))[log.student]
    cells = (log.student, concepts[log.item, 0])
    shape = (len(log.answered), len(training.catalogue.tree))
    total, count = (sparse.csr_array((values, cells), shape) for values in (surprise, np.ones_like(surprise)))
    total.data /= count.data + 3
    *_, axes = randomized_svd(total, min(traits, *shape), random_state=training.seed)
    directions = axes.T / (np.linalg.norm(axes, axis=0)[:, None] + 0.05)
    return np.column_stack([np.full(len(concepts), 0.7), 0.4 * directions[concepts[:, 0]]])


class Blend(Tracer):
    settings_kind = BlendSettings

    def __init__(self, catalogue: Catalogue, settings: BlendSettings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.trees = lightgbm.Booster(model_str=weights["trees"].tobytes().decode())

    @classmethod
    def learn(cls, training: Training, settings: BlendSettings) -> Weights:
        log = training.log
        weights = {"loadings": _loadings(training, settings.traits)}
        table, logit = features(
            training.catalogue, log, learnt_effects(log, training.seed, weights), weights["loadings"]
        )
        options = settings.model_dump(exclude={"traits"}) | {
            "objective": "binary",
            "max_bin": 63,
            "feature_fraction": 0.4,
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
            rows.subset(np.flatnonzero(np.isin(log.student, side))) for side in hold_out(log, training.seed)
        )
        trees = lightgbm.train(options, fitting, valid_sets=[checking])
        return weights | {"trees": np.frombuffer(trees.model_to_string().encode(), np.uint8)}

    def chances(self, log: Log) -> Floats:
        group, parts = log.starts[:-1] // _ROWS_AT_ONCE, []
        for number in np.unique(group):
            part = log.take(np.flatnonzero(group == number))
            table, logit = features(self.catalogue, part, stored_effects(self.weights), self.weights["loadings"])
            parts.append(expit(logit + self.trees.predict(table, raw_score=True)))
        return np.concatenate(parts)
