"""Blend as a tracer: boosted trees that correct a running estimate of ability and difficulty."""

import lightgbm
import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.special import expit

from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.blend.effects import CrossFittedEffects, StoredEffects
from pipeline_lib.tracers.blend.features import Features, build_features
from pipeline_lib.tracers.blend.items import question_sets, trait_loadings
from pipeline_lib.tracers.log import Catalogue, Floats, Ints, Log, hold_out
from pipeline_lib.tracers.protocol import Tracer, Training, Weights

FIXED_LIGHTGBM_OPTIONS = {
    "objective": "binary",
    "max_bin": 63,
    "feature_fraction": 0.25,
    "lambda_l2": 100,
    "early_stopping_round": 15,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
LIGHTGBM_SEEDS = 2**31
"""LightGBM's seed is a signed 32-bit integer."""


class BlendSettings(Settings):
    """Blend's settings. All but `traits` are LightGBM's, under its own names."""

    traits: NonNegativeInt = 8
    """How many traits a student has besides general ability."""
    learning_rate: PositiveFloat = 0.1
    num_leaves: int = Field(63, ge=2)
    min_data_in_leaf: PositiveInt = 200
    num_iterations: PositiveInt = 300


class Blend(Tracer):
    """LightGBM over the features in `FEATURE_NAMES`.

    Its weights are the items' `loadings` and `sets`, the tables of effects, and the `trees` as the bytes of LightGBM's
    text format.
    """

    settings_kind = BlendSettings

    def __init__(self, catalogue: Catalogue, settings: BlendSettings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.trees = lightgbm.Booster(model_str=weights["trees"].tobytes().decode())

    @classmethod
    def learn(cls, training: Training, settings: BlendSettings) -> Weights:
        """Describe the items, fit the tables of effects while building the features, and then fit the trees."""
        loadings = trait_loadings(training, settings.traits)
        sets = question_sets(training)
        effects = CrossFittedEffects(training.log, training.seed)
        features = build_features(training.catalogue, training.log, effects, loadings, sets)
        trees = _fit_trees(features, training, settings)
        tree_bytes = np.frombuffer(trees.model_to_string().encode(), np.uint8)
        return {"loadings": loadings, "sets": sets, **effects.tables, "trees": tree_bytes}

    def chances(self, log: Log) -> Floats:
        """Return [rows]: the probability of a right answer. A long log is taken in parts, to bound the memory."""
        effects = StoredEffects(self.weights)
        predicted = []
        for _, part in log.in_parts():
            features = build_features(self.catalogue, part, effects, self.weights["loadings"], self.weights["sets"])
            correction = self.trees.predict(features.table, raw_score=True)
            predicted.append(expit(features.logit + correction))
        return np.concatenate(predicted)


def _fit_trees(features: Features, training: Training, settings: BlendSettings) -> lightgbm.Booster:
    """Return trees that correct `features.logit`. Boosting stops when it no longer helps on held-out students."""
    log = training.log
    options = settings.model_dump(exclude={"traits"}) | FIXED_LIGHTGBM_OPTIONS
    options["seed"] = training.seed % LIGHTGBM_SEEDS
    all_rows = lightgbm.Dataset(features.table, log.correct, init_score=features.logit, params=options)

    def rows_of(students: Ints) -> lightgbm.Dataset:
        return all_rows.subset(np.flatnonzero(np.isin(log.student, students)).tolist())

    fitting_students, held_out_students = hold_out(log, training.seed)
    return lightgbm.train(options, rows_of(fitting_students), valid_sets=[rows_of(held_out_students)])
