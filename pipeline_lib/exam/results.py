"""What the study finds for each method, and the JSON in which the metrics hold it."""

from typing import Any, NamedTuple

from pipeline_lib.audit.intervals import Interval


class Gain(NamedTuple):
    """The rise in the exam score over no practice."""

    interval: Interval
    share: float | None
    """Its ratio to a reference method's gain, or None if that method gains nothing."""

    def to_json(self) -> dict[str, float]:
        if self.share is None:
            return self.interval.to_json()
        return {**self.interval.to_json(), "share": self.share}


class InventoryUse(NamedTuple):
    """What a method handed out from its inventory. The last two figures are None if all of it was a fallback."""

    own_share: float
    """The share that was the method's own, and no fallback."""
    auditor_match: float | None = None
    """The share of its own questions in which the auditor sees the concept that they were meant for."""
    prefix_seeded_share: float | None = None
    """The share of its own questions that were given their opening words from the bank."""

    def to_json(self) -> dict[str, float]:
        figures = {
            "own_share": self.own_share,
            "auditor_match": self.auditor_match,
            "led_share": self.prefix_seeded_share,
        }
        return {key: figure for key, figure in figures.items() if figure is not None}


class AuditedResult(NamedTuple):
    """A method's result when the auditor, and not the verifier, decides what each question is practice on."""

    score: float
    gain: Gain
    """Its reference is `held_out`, which stands for real questions."""
    minus_held_out: Interval
    inventory_use: InventoryUse | None

    def to_json(self) -> dict[str, Any]:
        figures = {"score": self.score, "gain": self.gain.to_json(), "minus_held_out": self.minus_held_out.to_json()}
        if self.inventory_use is not None:
            figures |= self.inventory_use.to_json()
        return figures


class MethodResult(NamedTuple):
    """A method's result after `rounds` of practice. Scores are means over its `histories`."""

    histories: int
    rounds: int
    score: float
    by_rounds: dict[int, float]
    """The score after each number of rounds that the settings ask for and that the method reached."""
    gain: Gain
    """Its reference is the oracle, on the same histories and for as many rounds."""
    minus_kt4eqg: Interval
    top_concept_share: float
    marked_by: dict[str, float]
    """The score of the same practice by each of the other tracers."""
    by_auditor: AuditedResult | None
    inventory_use: InventoryUse | None

    def to_json(self) -> dict[str, Any]:
        figures = {
            "histories": self.histories,
            "rounds": self.rounds,
            "score": self.score,
            "by_rounds": {str(rounds): score for rounds, score in self.by_rounds.items()},
            "gain": self.gain.to_json(),
            "minus_kt4eqg": self.minus_kt4eqg.to_json(),
            "top_concept_share": self.top_concept_share,
            "marked_by": self.marked_by,
        }
        if self.by_auditor is not None:
            figures["by_auditor"] = self.by_auditor.to_json()
        if self.inventory_use is not None:
            figures |= self.inventory_use.to_json()
        return figures


class InitialResult(NamedTuple):
    """The mean score without any practice, by the tracer that chooses and by each of the others."""

    histories: int
    score: float
    marked_by: dict[str, float]

    def to_json(self) -> dict[str, Any]:
        return {"histories": self.histories, "rounds": 0, "score": self.score, "marked_by": self.marked_by}
