"""Bayesian elicitation with noisy answers (Chajewska, Koller and Parr 2000).

The ``posterior`` gives the ``confidence`` that an action is within the tolerance, and ``questions``
raise that. It also says which answers to keep, so that ``regret`` can prove a bound on them.
Whether the answers follow any weights at all is Wald's sequential test against a tossed coin. A
second one, on each answer that is set aside, tells a slip from a preference that no weights fit.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from marginlab.solving import one_blas_thread

from ..actions.space import NOISE, Action, Question
from ..regret.minimax_regret import MinimaxRegret
from ..regret.region import Region
from ..statements import Comparison, Statement, split_answers
from .confidence import Confidence
from .posterior import AnswerModel, Posterior
from .questions import check_question, informative_question

#: The confidence at which questions stop.
CONFIDENT = 0.975
#: Differences within the tolerance are close calls, but never those above this share.
_CLOSE = 0.01
#: Once answers have conflicted, checks go on until they are 5 times as likely from weights as from
#: a coin, or 200 times less. So at most one in 200 of those who follow the model is told otherwise.
_TRUSTED, _NO_FIT = math.log(5), -math.log(200)
#: An answer that is set aside is asked again until it is reversed as often as it was given, or
#: until the odds are this high that it is meant. That is 4 times over, if one in ten is a slip.
_MEANT = 5000
#: The dialogue ends in any case after this many answers for each weight, or when the proof needs a
#: pair to be told apart that was called equal this often.
_MOST_ANSWERS, _MOST_TIES = 40, 3
#: How many solves the confidence must stand up to before the end. So must one below ``_EARLY``:
#: the weights are then spread widely, and many of their best actions are not known yet.
_CONFIRMATIONS, _EARLY = 8, 0.6


@dataclass(frozen=True)
class Belief:
    best: Action
    confidence: float
    question: Question | None = None
    #: Whether only the proof is still needed.
    settled: bool = False
    #: False if the answers conflict more than slips can explain.
    fits: bool = True


class Bayesian:
    def __init__(self, minimax: MinimaxRegret, mistakes: float) -> None:
        self.minimax, self.space, self.mistakes = minimax, minimax.space, mistakes
        self._last: Posterior | None = None
        self._confidence: Confidence | None = None

    def kept(self, statements: Sequence[Statement]) -> tuple[Statement, ...]:
        """All but some answers, none of which could hold together with the rest."""
        with one_blas_thread():
            posterior = self._posterior(statements)
        honoured = dict(zip(posterior.answers, posterior.honoured(), strict=True))
        region = posterior.prior.extended([answer for answer in honoured if honoured[answer]])
        aside, asked = set(), Counter(answer.pair for answer in honoured)
        for answer in sorted(honoured, key=lambda answer: (answer.tie, -asked[answer.pair])):
            if honoured[answer]:
                continue
            if region.allows(answer):
                region = region.extended([answer])
            else:
                aside.add(answer)
        return tuple(s for s in statements if not (isinstance(s, Comparison) and s in aside))

    def confidence(self, statements: Sequence[Statement], action: Action) -> float:
        with one_blas_thread():
            return self._estimate(self._posterior(statements), _CONFIRMATIONS, action)[1]

    def assess(self, statements: Sequence[Statement], doubtful: list[Comparison]) -> Belief:
        with one_blas_thread():
            posterior = self._posterior(statements)
            best, confidence = self._estimate(posterior, confirmations=0)
            if confidence < _EARLY:
                best, confidence = self._estimate(posterior, _CONFIRMATIONS)
            upheld = _upheld(doubtful, posterior.answers)
            meant = any(
                self.mistakes**n * _MEANT < (1 - self.mistakes) ** n for n in upheld.values()
            )
            if meant or (doubtful and posterior.evidence < _NO_FIT):
                return Belief(best, confidence, fits=False)
            if len(posterior.answers) >= _MOST_ANSWERS * len(self.space.unit):
                return Belief(best, confidence)

            asked = Counter(answer.pair for answer in posterior.answers)
            if again := [a for a in doubtful if asked[a.pair] == 1 or a in upheld]:
                return Belief(best, confidence, Question(again[0].first, again[0].second))
            if confidence >= CONFIDENT:
                suspect = doubtful and posterior.evidence < _TRUSTED
                if suspect and (question := check_question(posterior, best)):
                    return Belief(best, confidence, question)
                best, confidence = self._estimate(posterior, _CONFIRMATIONS)
            if confidence >= CONFIDENT:
                return Belief(best, confidence, settled=True)
            return Belief(best, confidence, informative_question(posterior, best))

    def is_futile(self, question: Question, doubtful: list[Comparison]) -> bool:
        """Whether it was called equal again and again, and weights still cannot make it so."""
        ties = sum(answer.tie and answer.pair == set(question) for answer in doubtful)
        return ties >= _MOST_TIES

    def _posterior(self, statements: Sequence[Statement]) -> Posterior:
        """It depends on the statements alone, so that a resumed dialogue has the same."""
        self.minimax.require_few_weights()
        firm, answers = split_answers(statements) if self.mistakes else (tuple(statements), [])
        model = AnswerModel(self.mistakes, min(self.minimax.tolerance, _CLOSE) + NOISE)
        last = self._last
        if (
            last is None
            or (last.prior.statements, last.model) != (firm, model)
            or last.answers != answers[: len(last.answers)]
        ):
            last = self._last = Posterior(
                Region(self.space).extended(firm), model, self.minimax.seed
            )
        for answer in answers[len(last.answers) :]:
            last.update(answer)
        return last

    def _estimate(
        self, posterior: Posterior, confirmations: int, about: Action | None = None
    ) -> tuple[Action, float]:
        last, tolerance = self._confidence, self.minimax.tolerance
        if last is None or last.Z is not posterior.weights or last.tolerance != tolerance:
            last = self._confidence = Confidence(posterior, tolerance)
        return last.estimate(confirmations, about)


def _upheld(doubtful: list[Comparison], answers: list[Comparison]) -> dict[Comparison, int]:
    """Choices that are set aside, by how many times they outnumber other answers on their pair."""
    asked = Counter(answer.pair for answer in answers)
    given = Counter((answer.first, answer.second) for answer in answers if not answer.tie)
    excess = {a: 2 * given[a.first, a.second] - asked[a.pair] for a in doubtful if not a.tie}
    return {answer: n for answer, n in excess.items() if n > 0}
