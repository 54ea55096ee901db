"""Figures that others have published. None of these is ours, and their splits differ from ours."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# A row of AUCs has one for each of these. They are text, to keep their printed precision.
_DATA_SETS = ("ASSISTments 2009", "ASSISTments 2012", "ASSISTments 2015", "ASSISTments 2017")

# From the benchmarks of pyKT, dlkt, pyEdmine and KCQRL; a range spans their results. These make one prediction per
# answer. Evaluations that make one per concept of a question leak the answer from its first row to the others.
_LEAK_FREE_AUC = {
    "dkt": ("0.754", "0.734", "0.727", "0.721"),
    "akt": ("0.785–0.791", "0.790", "0.728", "0.776"),
}
_BEST_LEAK_FREE_AUC = ("0.791", "0.790", "0.736", "0.804")  # Of any model that sees only ids and answers.

# Tables 4 and 5 of the DCKT paper, which very likely leak. The last four rows are DCKT without its prerequisite graph,
# its priors, its transformer blocks, and its forgetting.
_DCKT_PAPER_AUC = {
    "dkt": ("0.8170", "0.7286", "0.7310", "0.7213"),
    "dkvmn": ("0.8093", "0.7228", "0.7276", "0.7108"),
    "sakt": ("0.7520", "0.7233", "0.7212", "0.6605"),
    "ckt": ("0.8248", "0.7310", "0.7359", "0.7263"),
    "akt": ("0.8169", "0.7555", "0.7828", "0.7282"),
    "dckt": ("0.8250", "0.7665", "0.8530", "0.7886"),
    "no_preq": ("0.8154", "0.7631", "0.8335", "0.7723"),
    "no_prior": ("0.7608", "0.7172", "0.7024", "0.6773"),
    "no_trans": ("0.8139", "0.7321", "0.7151", "0.6960"),
    "no_forget": ("0.8160", "0.7528", "0.7877", "0.7384"),
}

# The rest is from the KT4EQG paper. A row of scores has one for each of these: three of XES3G5M, three of MOOCRadar.
_MODULES = (
    "Application Module",
    "Computation Module",
    "Counting Module",
    "Wine Knowledge",
    "Circuit Design",
    "Education Theory",
)

# Table 1: KT²'s predicted exam score after practice. `initial` is no practice. `random` and `oracle` practise
# a random concept and the one of highest education value, with no question written. The others are writers, which
# choose their own concept or, with `_oracle`, are given the oracle's. PromptCoT and ScaleQuest are earlier generators.
_EXAM_SCORES = {
    "initial": (0.6292, 0.6045, 0.6642, 0.6971, 0.7210, 0.6865),
    "random": (0.7855, 0.7667, 0.7894, 0.7783, 0.8260, 0.9173),
    "oracle": (0.8274, 0.8221, 0.8164, 0.9122, 0.8345, 0.9603),
    "untrained": (0.6669, 0.7036, 0.7417, 0.8312, 0.7809, 0.8906),
    "untrained_oracle": (0.7378, 0.7381, 0.7640, 0.8292, 0.7449, 0.8909),
    "promptcot": (0.7624, 0.7447, 0.7935, 0.8454, 0.7705, 0.6546),
    "promptcot_oracle": (0.7828, 0.7591, 0.7888, 0.8421, 0.8106, 0.8630),
    "scalequest": (0.7614, 0.7391, 0.7808, 0.7827, 0.7597, 0.8669),
    "scalequest_oracle": (0.7643, 0.7452, 0.7927, 0.8235, 0.8199, 0.8253),
    "kt4eqg": (0.8036, 0.7811, 0.8128, 0.8789, 0.8319, 0.9181),
}

# Table 5: the same practice, with BKT or DKT as the marker.
_SCORES_BY_BKT = {
    "untrained": (0.5799, 0.6994, 0.6375, 0.8197, 0.6487, 0.8478),
    "untrained_oracle": (0.5839, 0.7041, 0.6163, 0.8348, 0.6147, 0.7876),
    "promptcot": (0.6025, 0.7049, 0.6477, 0.8359, 0.6818, 0.8760),
    "promptcot_oracle": (0.6066, 0.7107, 0.6462, 0.8312, 0.6697, 0.8871),
    "scalequest": (0.6085, 0.7139, 0.6408, 0.8311, 0.6721, 0.8761),
    "scalequest_oracle": (0.6028, 0.7080, 0.6459, 0.8389, 0.6565, 0.8397),
    "kt4eqg": (0.6202, 0.7083, 0.6696, 0.8727, 0.6479, 0.7899),
}
_SCORES_BY_DKT = {
    "untrained": (0.7191, 0.8249, 0.7171, 0.9188, 0.5987, 0.9380),
    "untrained_oracle": (0.8057, 0.8070, 0.7342, 0.9186, 0.6076, 0.9357),
    "promptcot": (0.7807, 0.8289, 0.7100, 0.9260, 0.6059, 0.8867),
    "promptcot_oracle": (0.7713, 0.7996, 0.7241, 0.9255, 0.6304, 0.8630),
    "scalequest": (0.7885, 0.8685, 0.6827, 0.9149, 0.5913, 0.9142),
    "scalequest_oracle": (0.7611, 0.8316, 0.7287, 0.9209, 0.5987, 0.9059),
    "kt4eqg": (0.7616, 0.8077, 0.7753, 0.9521, 0.6564, 0.9304),
}

WRITER_FIGURES = {"untrained_oracle": "0.785, 1.48, 0.98", "sft": "0.879, 2.32, 0.99", "kt4eqg": "0.944, 2.27, 1.00"}
"""Table 2, on the Application Module, as one cell of the report for each writer.

The three figures are its alignment, its negative log-likelihood under the untrained model, and its answerable share.
"""

TOP_CONCEPT_SHARES = {"kt4eqg": 0.052, "untrained_oracle": 0.353, "promptcot_oracle": 0.087, "scalequest_oracle": 0.070}
"""§4.6: the share of all practice that went to the most practised concept, by method."""


class PublishedAUCs(NamedTuple):
    """The AUCs that have been published for one data set, by tracer."""

    leak_free: dict[str, str]
    dckt_paper: dict[str, str]
    best_leak_free: str | None


class PaperExam(NamedTuple):
    """The KT4EQG paper's exam scores in one of its modules, by method."""

    module: str
    scores: dict[str, float]
    by_bkt: dict[str, float]
    by_dkt: dict[str, float]


def published_aucs(data_set: str | None) -> PublishedAUCs:
    """Return the AUCs of one of `_DATA_SETS`. For any other data set the result is empty."""
    if data_set not in _DATA_SETS:
        return PublishedAUCs(leak_free={}, dckt_paper={}, best_leak_free=None)
    index = _DATA_SETS.index(data_set)
    return PublishedAUCs(_column(_LEAK_FREE_AUC, index), _column(_DCKT_PAPER_AUC, index), _BEST_LEAK_FREE_AUC[index])


def paper_exam(module: str) -> PaperExam:
    """Return the scores of one of the paper's modules.

    Any other module gets those of the Application Module, as an example of the paper's results. The report names it.
    """
    index = _MODULES.index(module) if module in _MODULES else 0
    return PaperExam(
        module=_MODULES[index],
        scores=_column(_EXAM_SCORES, index),
        by_bkt=_column(_SCORES_BY_BKT, index),
        by_dkt=_column(_SCORES_BY_DKT, index),
    )


def _column(table: Mapping[str, Sequence[T]], index: int) -> dict[str, T]:
    return {name: row[index] for name, row in table.items()}
