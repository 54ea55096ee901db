"""A word problem that is understood, and the versions of it that can be drawn."""

from functools import cached_property
from random import Random

from pipeline_lib.questions.variants.exercise import Version
from pipeline_lib.questions.variants.word_problems import names
from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.drawing import free_groups, sound_numbers
from pipeline_lib.questions.variants.word_problems.formulas import Trials, nodes
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.retelling import Retelling
from pipeline_lib.questions.variants.word_problems.slips import slips
from pipeline_lib.questions.variants.word_problems.story import Story, rewrite
from pipeline_lib.questions.variants.word_problems.working import Working


class WordProblem:
    """An `Exercise`. The sound sets of numbers for a difficulty are found once, and each draw picks one."""

    def __init__(
        self, story: Story, answer: Answer, plan: Plan, retelling: Retelling | None, option_count: int
    ) -> None:
        self.story = story
        self.answer = answer
        self.plan = plan
        self.groups = free_groups(story, plan)
        self._retelling = retelling
        self._option_count = option_count
        self._nodes = list(dict.fromkeys(nodes(plan.formula)))
        self._trials: dict[str, Trials] = {}

    @cached_property
    def _working(self) -> Working:
        return Working(self.story, self.answer, self.plan.formula)

    @cached_property
    def _names(self) -> list[str]:
        """The names to vary. One that the answer's unit holds stays."""
        return [name for name in names.replaceable_names(self.story.text) if name not in self.answer.after]

    def draw(self, rng: Random, difficulty: str) -> Version | None:
        if difficulty not in self._trials:
            self._trials[difficulty] = sound_numbers(self.story, self.answer, self.plan, self.groups, difficulty)
        trials = self._trials[difficulty]
        count = trials.numbers.shape[1]
        if count == 0:
            return None
        chosen = rng.randrange(count)
        values = {node: float(trials[node][chosen]) for node in self._nodes}
        wrong = slips(self.answer, self.plan.formula, values) if self._option_count else ()
        if len(wrong) < self._option_count - 1:
            return None

        changes = list(zip(self.story.numbers, trials.numbers[:, chosen].tolist(), strict=True))
        answer = self.answer.write(values[self.plan.formula])
        lines = (self._retelling and self._retelling.lines(values)) or self._working.lines(values)
        solution = "\n".join([*lines, f"Answer: {answer}"])
        cast = names.recast(self._names, self.story.text, rng)
        text = rewrite(self.story.text, changes)
        return Version(names.rename(text, cast), answer, names.rename(solution, cast), wrong)
