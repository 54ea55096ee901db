"""AUCs that others have published. None of these is ours, and their splits differ from ours."""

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
