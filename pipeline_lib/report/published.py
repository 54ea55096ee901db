"""Figures that others have published. None of these is ours, and their splits differ from ours."""

_SETS = ("ASSISTments 2009", "ASSISTments 2012", "ASSISTments 2015", "ASSISTments 2017")


def _by_set(rows: dict[str, tuple[str, ...]]) -> dict[tuple[str, str], str]:
    return {(dataset, model): auc for model, row in rows.items() for dataset, auc in zip(_SETS, row, strict=True)}


# From pyKT, dlkt, pyEdmine and KCQRL: one prediction per answer.
LEAK_FREE = _by_set({"dkt": ("0.754", "0.734", "0.727", "0.721"), "akt": ("0.785–0.791", "0.790", "0.728", "0.776")})
BEST_LEAK_FREE = dict(zip(_SETS, ("0.791", "0.790", "0.736", "0.804"), strict=True))

# Tables 4 and 5 of the DCKT paper.
DCKT_PAPER = _by_set(
    {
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
)

# Tables 1, 2 and 5 and §4.6 of the KT4EQG paper.
_MODULES = (
    "Application Module",
    "Computation Module",
    "Counting Module",
    "Wine Knowledge",
    "Circuit Design",
    "Education Theory",
)
_EXAM = {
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
_MARKS = {  # By BKT and by DKT, for each module in turn.
    "untrained": ".5799 .7191 .6994 .8249 .6375 .7171 .8197 .9188 .6487 .5987 .8478 .9380",
    "untrained_oracle": ".5839 .8057 .7041 .8070 .6163 .7342 .8348 .9186 .6147 .6076 .7876 .9357",
    "promptcot": ".6025 .7807 .7049 .8289 .6477 .7100 .8359 .9260 .6818 .6059 .8760 .8867",
    "promptcot_oracle": ".6066 .7713 .7107 .7996 .6462 .7241 .8312 .9255 .6697 .6304 .8871 .8630",
    "scalequest": ".6085 .7885 .7139 .8685 .6408 .6827 .8311 .9149 .6721 .5913 .8761 .9142",
    "scalequest_oracle": ".6028 .7611 .7080 .8316 .6459 .7287 .8389 .9209 .6565 .5987 .8397 .9059",
    "kt4eqg": ".6202 .7616 .7083 .8077 .6696 .7753 .8727 .9521 .6479 .6564 .7899 .9304",
}
TABLE_2 = {"untrained_oracle": "0.785, 1.48, 0.98", "sft": "0.879, 2.32, 0.99", "kt4eqg": "0.944, 2.27, 1.00"}
CONCENTRATION = {"kt4eqg": 0.052, "untrained_oracle": 0.353, "promptcot_oracle": 0.087, "scalequest_oracle": 0.070}


def paper_exam(module: str) -> tuple[str, dict[str, float]]:
    """The paper's module of that name, or else its first, and its scores."""
    module = module if module in _MODULES else _MODULES[0]
    return module, {method: row[_MODULES.index(module)] for method, row in _EXAM.items()}


def paper_marks(module: str, method: str) -> list[str]:
    marks = [f"0{mark}" for mark in _MARKS.get(method, "").split()]
    return marks[2 * _MODULES.index(module) :][:2] or ["–", "–"]
