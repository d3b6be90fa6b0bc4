"""The prover and the section algebra against brute force: they may fail to show, never lie."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.analysis.execution.symbols import Symbols
from annotator.analysis.prover import nonnegative
from annotator.analysis.sections import Dimension, Induction, Section, sweep
from annotator.ir.arithmetic import apply
from annotator.ir.polynomial import ONE, ZERO, Poly

SYMBOLS = Symbols()
N, M, K = (SYMBOLS.fresh() for _ in range(3))
DERIVED = [
    SYMBOLS.operation(*spec)
    for spec in (
        ("/", N, Poly.of(2)),
        ("%", K, N),
        ("max", N - 1, ZERO),
        ("min", N, M),
        ("<", N, M),
    )
]
SMALL = st.integers(-2, 3)
OFTEN = settings(max_examples=400, deadline=None, derandomize=True, database=None)


def polynomials(atoms):
    terms = st.lists(st.tuples(SMALL, st.sampled_from(atoms)), max_size=3)
    return terms.map(lambda found: sum((atom * factor for factor, atom in found), ZERO))


ANY = polynomials([ONE, ONE, N, M, K, N * M, N * N, K * N, *DERIVED])
SIZES = polynomials([ONE, ONE, N, M, N * M])


def value(poly, values):
    total = 0
    for monomial, factor in poly.canonical().terms.items():
        for symbol in monomial:
            operands = [value(operand, values) for operand in symbol.operands]
            if symbol.operator in ("min", "max"):
                factor *= {"min": min, "max": max}[symbol.operator](operands)
            else:
                factor *= apply(symbol.operator, *operands) if operands else values[symbol]
        total += factor
    return total


def points(*axes):
    return (
        dict(zip((N.symbol, M.symbol, K.symbol), point, strict=False)) for point in product(*axes)
    )


def members(section, values):
    starts = [value(section.start, values)]
    for stride, steps in section.dimensions:
        starts = [
            s + value(stride, values) * k for s in starts for k in range(value(steps, values))
        ]
    return {start + byte for start in starts for byte in range(value(section.width, values))}


@OFTEN
@given(ANY, st.lists(ANY, max_size=2), st.lists(st.sampled_from([N, M, K, N - K - 1]), max_size=4))
def test_what_is_proved_is_true(claim, facts, bounds):
    if nonnegative(claim, facts + bounds):
        for values in points([-2, -1, 1, 2, 3, 5], range(-2, 5), range(-2, 5)):
            assert value(claim, values) >= 0 or any(value(f, values) < 0 for f in facts + bounds)


def test_proves_the_bounds_of_a_flattened_subscript():
    row, column = SYMBOLS.fresh(), SYMBOLS.fresh()
    facts = [N, M, row, N - 1 - row, column, M - 1 - column]
    assert nonnegative(N * M - 1 - (row * M + column), facts)
    assert not nonnegative(N * M - 2 - (row * M + column), facts)


@OFTEN
@given(SIZES, SIZES, st.sampled_from([ONE, M, K + 1]), SIZES, st.integers(1, 2))
def test_a_sweep_holds_every_byte_and_no_more_if_exact(start, slope, width, high, step):
    section = Section(start + slope * K, width)
    swept = sweep(section, Induction(K.symbol, ZERO, high, step, True), (N, M, K, high))
    for values in points(range(4), range(1, 4)) if swept else ():
        counters = range(0, value(high, values) + 1, step)
        touched = set().union(*(members(section, {**values, K.symbol: k}) for k in counters))
        claimed = members(swept.section, values)
        assert not counters or (touched == claimed if swept.exact else touched <= claimed)


LENGTHS = st.sampled_from([ONE, Poly.of(2), N, N - 1, N - 2, M, M - 2])
SECTIONS = st.builds(
    Section,
    SIZES,
    LENGTHS,
    st.lists(st.builds(Dimension, st.sampled_from([N, N * M]), LENGTHS), max_size=1).map(tuple),
)


@OFTEN
@given(SECTIONS, SECTIONS)
def test_covering_and_disjointness(a, b):
    facts = (N - 1, M - 1, b.width - 1, *(steps - 1 for _, steps in b.dimensions))
    covers, disjoint = a.covers(b, facts), a.disjoint(b, facts)
    for values in points(range(1, 6), range(1, 6)):
        inner, outer = members(b, values), members(a, values)
        assert not covers or inner <= outer
        assert not disjoint or not inner & outer
