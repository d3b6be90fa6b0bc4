"""The search, in a lab whose times and errors come from formulas. Nothing is built or timed."""

import random
from itertools import product
from pathlib import Path

import pytest

from annotator.edits.knobs import Knob, Notch, Variant
from annotator.ir.source import Source, Span
from annotator.run.accuracy.climbing import positions
from annotator.run.accuracy.ledger import EXACT, Failure, Ledger, Sample
from annotator.run.accuracy.search import search

SOURCE = Source(Path("a.c"), b"")
STRENGTHS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9)


def knob(name, kernel=0, variants=("a",), slower=()):
    span = Span(SOURCE, kernel, kernel)
    notches = tuple(Notch(strength, str(strength), ()) for strength in STRENGTHS)
    ladders = tuple(Variant(x, notches, own_speed=x not in slower) for x in variants)
    return Knob(span, name, "", span, ladders, "rule")


def spelled(setting):
    return [(x.knob.subject, x.knob.variants[x.variant].name, x.notch.strength) for x in setting]


class FakeLab:
    """`model(name, variant, strength)` gives a position's saving and error, or a Failure."""

    def __init__(self, model, noise=0.0, seed=0, held_out=(1, 1), joins=sum):
        self.model, self.noise, self.held_out, self.joins = model, noise, held_out, joins
        self.random = random.Random(seed)
        self.batches, self.runs = [], 0

    def prepare(self, needed, likely):
        self.batches.append(needed)

    def truth(self, setting, input_=0):
        parts = [self.model(*position) for position in spelled(setting)]
        for failure in (part for part in parts if isinstance(part, Failure)):
            return failure
        gain, hardness = self.held_out if input_ else (1, 1)
        error = self.joins([0, *(error for _, error in parts)])
        return Sample(1 - gain * sum(saving for saving, _ in parts), hardness * error)

    def run(self, setting, input_):
        assert any(setting in batch for batch in self.batches)
        self.runs += 1
        truth = self.truth(setting, input_)
        if isinstance(truth, Failure):
            return truth
        return truth._replace(seconds=truth.seconds * self.random.lognormvariate(0, self.noise))


def tuned(lab, knobs, budget, **settings):
    ledger = Ledger(lab)
    ledger.measure([EXACT])
    ledger.repeat(EXACT, 2)
    winner = search(ledger, knobs, budget, inputs=2, **settings)
    return winner and winner.record.setting, ledger


@pytest.mark.parametrize("strength", STRENGTHS)
def test_it_finds_the_strongest_that_fits_in_few_runs(strength):
    lab = FakeLab(lambda name, variant, x: (0.9 * x, x / 10))
    setting, ledger = tuned(lab, [knob("i")], strength / 10 + 1e-9)
    assert spelled(setting) == [("i", "a", strength)]
    assert len(ledger.records) <= 5


def test_a_nest_with_five_fixups_takes_under_forty_runs():
    errors = {"linear": 0.1, "copy": 0.2, "avg": 0.15, "max": 0.3, "min": 0.3}
    lab = FakeLab(lambda name, fixup, x: (x * (0.9 if name == "y" else 0.7), x * errors[fixup]))
    knobs = [knob(name, 0, tuple(errors), slower=("avg", "max", "min")) for name in "yx"]
    setting, _ = tuned(lab, knobs, 0.065)
    assert spelled(setting) == [("y", "linear", 0.6)]
    assert lab.runs < 40


@pytest.mark.parametrize(
    ("model", "best"),
    [
        (lambda _, variant, x: (x / 2, x * (0.01 if variant == "c" else 9)), ("c", 0.9)),
        (lambda _, variant, x: (x / 2 if variant == "b" else -1, x / 7), ("b", 0.7)),
        (lambda _, variant, x: (x - 0.7, x / 8.5), ("a", 0.8)),
        (lambda _, v, x: Failure("declined", False) if v == "a" else (x, x / 7), ("b", 0.7)),
    ],
    ids=[
        "only the last is accurate",
        "only the second is fast",
        "only high rates pay",
        "the first is declined",
    ],
)
def test_later_variants_and_higher_strengths_get_their_turn(model, best):
    setting, _ = tuned(FakeLab(model), [knob("i", 0, "abc", slower="c")], 0.1001)
    assert spelled(setting) == [("i", *best)]


@pytest.mark.parametrize("joins", [sum, max, lambda errors: 2 * sum(errors) - max(errors)])
def test_several_kernels_share_the_budget(joins):
    shares = {"p": (0.4, 0.1), "q": (0.35, 0.2), "r": (0.2, 0.02)}
    lab = FakeLab(lambda name, _, x: (x * shares[name][0], x * shares[name][1]), joins=joins)
    knobs = [knob(name, kernel) for kernel, name in enumerate(shares)]
    setting, ledger = tuned(lab, knobs, 0.1)
    every = product(*([(), *((x,) for x in positions(each))] for each in knobs))
    truths = (lab.truth(sum(parts, ())) for parts in every)
    best = min(truth.seconds for truth in truths if truth.error <= 0.1)
    assert lab.truth(setting).error <= 0.1 and lab.truth(setting).seconds <= 1.1 * best
    assert len(ledger.records) < 20 and len(lab.batches[1]) == 3


def test_noise_alone_seldom_wins():
    labs = [FakeLab(lambda *_: (0, 0.01), noise=0.15, seed=seed) for seed in range(200)]
    assert sum(tuned(lab, [knob("i")], 0.1)[0] is not None for lab in labs) <= 10


def test_no_winner_is_slower_or_over_the_budget_in_any_landscape():
    wins = 0
    for seed in range(200):
        draw = random.Random(seed)
        knobs = [knob(name, draw.randrange(2), "ab") for name in "pqr"]
        table = {
            key: Failure("crashed")
            if draw.random() < 0.1
            else (draw.uniform(-0.6, 0.3), draw.random() / 5)
            for key in product("pqr", "ab", STRENGTHS)
        }
        lab = FakeLab(lambda *key, table=table: table[key], 0.1, seed, (1, draw.uniform(0.5, 2)))
        if setting := tuned(lab, knobs, 0.1)[0]:
            wins += 1
            assert lab.truth(setting).seconds < 1
            assert max(lab.truth(setting, input_).error for input_ in (0, 1)) <= 0.1
    assert wins > 50


def test_a_harder_held_out_input_tightens_the_search():
    lab = FakeLab(lambda name, variant, x: (0.9 * x, x / 10), held_out=(1, 3))
    setting, ledger = tuned(lab, [knob("i")], 0.1)
    assert spelled(setting) == [("i", "a", 0.3)]
    rejections = [record.rejection for record in ledger.records.values() if record.rejection]
    assert rejections == ["over the budget on held-out input 1"]


@pytest.mark.parametrize(
    ("model", "held_out"),
    [
        (lambda *_: (-0.2, 0.0), (1, 1)),
        (lambda *_: (0.02, 0.0), (1, 1)),
        (lambda *_: (0.5, 0.2), (1, 1)),
        (lambda *_: (0.5, 0.0), (-1, 1)),
    ],
    ids=["slower", "hardly faster", "over budget", "slower on the other input"],
)
def test_it_stays_exact(model, held_out):
    assert tuned(FakeLab(model, held_out=held_out), [knob("i")], 0.1)[0] is None


def test_what_does_not_build_is_not_tried_again_and_a_crash_at_a_lower_strength():
    def model(name, variant, x):
        if name == "p":
            return Failure("does not build", built=False)
        return Failure("crashed") if x > 0.3 else (x, 0)

    setting, ledger = tuned(FakeLab(model), [knob("p", 0, "ab"), knob("q", 1)], 0.1)
    assert spelled(setting) == [("q", "a", 0.3)]
    assert sum(name == "p" for x in ledger.records for name, *_ in spelled(x)) == 2


def test_an_exhaustive_search_finds_what_bisection_misses():
    lab = FakeLab(lambda name, variant, x: (x, 0.0 if x == 0.8 else 1.0))
    assert spelled(tuned(lab, [knob("i")], 0.1, exhaustive=True)[0]) == [("i", "a", 0.8)]
