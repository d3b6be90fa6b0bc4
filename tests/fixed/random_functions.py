"""Random functions for Hypothesis, each as C and as Python over exact fractions."""

import math
import struct
from fractions import Fraction
from typing import NamedTuple

import mpmath
from hypothesis import strategies as st

LENGTH, MOST_TRIPS = 4, 40
RANGES = [(0, 1), (-1, 1), (0.1, 0.7), (-100, 255), (1, 1000), (-8, -0.5), (0, 0.001), (-3, 4)]
CONSTANTS = [0, 1, 2, 0.5, 0.1, -0.3, 3, 0.9, 7.25, -1, 1 / 3, 100, 0.001]
VARIABLES = ["u", "v", "w", "s.re", "s.im"]
PRELUDE = """#include <math.h>
#include <stdio.h>
#define SQ(x) ((x) * (x))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define SWAP(a, b) do { REAL kept = a; a = b; b = kept; } while (0)
"""


class Undefined(Exception):
    """The exact program divides by zero, or leaves a function's domain."""


class Text(NamedTuple):
    c: str
    python: str


class Function(NamedTuple):
    real: str
    ranges: dict
    extra: str
    helper: Text
    body: Text

    def in_c(self, name):
        ranges = " ".join(f"range({x}, {low}, {high})" for x, (low, high) in self.ranges.items())
        return (
            f"""#undef REAL
#define REAL {self.real}
typedef struct {{ REAL re, im; }} Pair;
static REAL helper(REAL x, REAL y, REAL *side) {{ (void)x; (void)y; (void)side;
{self.helper.c}}}
static Pair turned(Pair p, REAL by) {{ Pair q = {{p.im * by, p.re - by}}; return q; }}
#pragma annotate fixed {ranges} range(n, 0, {MOST_TRIPS}) {self.extra}
void {name}(const REAL *a, REAL *b, REAL x, REAL y, int n, double *o, double *p, double *q, int *m) {{
  REAL u = x, v = y, w = 0, t[{LENGTH}] = {{0, 1}};
  Pair s = {{x, 0.5}};
  int k = 0;
  (void)a; (void)b; (void)n; (void)t; (void)s;
{self.body.c}  *o = u; *p = v + w; *q = s.re + t[1]; *m = k;
}}
static void run_{name}(const double *in) {{
  REAL a[{LENGTH}], b[{LENGTH}];
  double o, p, q;
  int m;
  for (int i = 0; i < {LENGTH}; i++) a[i] = (REAL)in[3 + i], b[i] = (REAL)in[{3 + LENGTH} + i];
  {name}(a, b, (REAL)in[0], (REAL)in[1], (int)in[2], &o, &p, &q, &m);
  printf("%a %a %a %a %a\\n", o, p, q, (double)m, (double)b[1]);
  (void)helper; (void)turned;
}}
""".replace("Pair", f"Pair_{name}")
            .replace("helper", f"helper_{name}")
            .replace("turned", f"turned_{name}")
        )

    def exactly(self):
        """A function from the driver's numbers to `o`, `p`, `q`, `m` and `b[1]`."""
        names = dict(EXACT)
        exec(
            f"""def helper(x, y, side):
{indent(self.helper.python)}
def run(x, y, n, *given):
  a, b, n = list(given[:{LENGTH}]), list(given[{LENGTH}:]), int(n)
  u, v, w, t, s, k = x, y, 0, [0, 1, 0, 0], Pair(x, F(1, 2)), 0
{indent(self.body.python)}
  return u, v + w, s.re + t[1], k, b[1]""",
            names,
        )
        return names["run"]


class Pair:
    def __init__(self, re, im):
        self.re, self.im = re, im


def cut(value):
    """Keeps the fractions short. It is far below any bound."""
    value = Fraction(value)
    if abs(value) > 1e30:
        raise Undefined
    return value if value.denominator < 1 << 900 else Fraction(round(value * (1 << 600)), 1 << 600)


def through_mpmath(name, defined=lambda *_: True):
    def function(*given):
        if not defined(*given):
            raise Undefined
        with mpmath.workprec(300):
            numbers = (mpmath.mpf(x.numerator) / x.denominator for x in map(Fraction, given))
            result = getattr(mpmath, name)(*numbers)
            return cut(Fraction(int(mpmath.ldexp(result, 400)), 1 << 400))

    return function


def divided(a, b):
    if not b:
        raise Undefined
    return cut(Fraction(a) / b)


EXACT = {
    **{name: through_mpmath(name) for name in ("sin", "cos", "atan", "tanh", "atan2", "hypot")},
    "exp": through_mpmath("exp", lambda x: x < 60),
    "sqrt": through_mpmath("sqrt", lambda x: x >= 0),
    "log": through_mpmath("log", lambda x: x > 0),
    "acos": through_mpmath("acos", lambda x: abs(x) <= 1),
    "asin": through_mpmath("asin", lambda x: abs(x) <= 1),
    "round": lambda x: math.trunc(x) + math.trunc(2 * (x - math.trunc(x))),
    "fabs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "F": Fraction,
    "Pair": Pair,
    "cut": cut,
    "divided": divided,
}
UNARY = [
    ("-({0})", "-({0})"),
    ("SQ({0})", "cut(({0}) ** 2)"),
    ("pow({0}, 3)", "cut(({0}) ** 3)"),
    ("({0}) / 3", "divided({0}, 3)"),
    ("(int)fmax(fmin({0}, 99), -99)", "trunc(max(min({0}, 99), -99))"),
    *((f"{x}({{0}})",) * 2 for x in ("sin", "cos", "atan", "tanh", "fabs", "floor", "round")),
    *((x,) * 2 for x in ("sqrt(fabs({0}))", "exp(-fabs({0}))", "log(1 + fabs({0}))", "ceil({0})")),
    *((x,) * 2 for x in ("acos(sin({0}))", "asin({0})", "sqrt({0})", "exp({0})", "log({0})")),
]
BINARY = [
    *((f"({{0}} {x} {{1}})", f"cut({{0}} {x} {{1}})") for x in "+-*+-*+-*"),
    ("({0} / (1 + SQ({1})))", "divided({0}, 1 + ({1}) ** 2)"),
    ("({0} / ({1}))", "divided({0}, {1})"),
    ("(fabs({1}) > 0.125 ? {0} / ({1}) : 0)", "(divided({0}, {1}) if abs({1}) > 0.125 else 0)"),
    ("fmin({0}, {1})", "min({0}, {1})"),
    ("MAX({0}, {1})", "max({0}, {1})"),
    ("atan2({0}, 0.5 + fabs({1}))", "atan2({0}, F(1, 2) + abs({1}))"),
    ("hypot({0}, {1})", "hypot({0}, {1})"),
]

IDIOMS = [
    (
        "{ REAL z[42]; z[0] = @; z[1] = x; for (int j = 2; j < n + 2; j++) z[j] = 0.5f * z[j - 1] - $ * 0.125f * z[j - 2] + a[j % 4]; v = z[n]; }\n",
        "z = [@, x]\nfor j in range(2, n + 2): z.append(cut(F(1, 2) * z[-1] - $ / 8 * z[-2] + a[j % 4]))\nv = z[n]\n",
    ),
    (
        "for (int j = 1; j < n && j < 4; j++) b[j] += b[j - 1];\n",
        "for j in range(1, min(n, 4)): b[j] += b[j - 1]\n",
    ),
    (
        "for (int j = 0; j < n; j++) { for (int l = 1; l < 3; l++) t[l] = b[l] + 0.25f * (b[l - 1] - 2 * b[l] + b[l + 1]); for (int l = 0; l < n && l < 3; l++) b[l] = (t[l] + b[l + 1]) / 2 + $; }\n",
        "for j in range(n):\n  for l in 1, 2: t[l] = cut(b[l] + F(1, 4) * (b[l - 1] - 2 * b[l] + b[l + 1]))\n  for l in range(min(n, 3)): b[l] = cut((t[l] + b[l + 1]) / F(2) + $)\n",
    ),
    (
        "{ REAL best = 1e30f; for (int j = 0; j <= n; j++) { REAL d = a[j % 4] * @; if (d < best) best = d; } w = best; }\n",
        "w = min(a[j % 4] * @ for j in range(n + 1))\n",
    ),
    (
        "if (n > 0) { REAL sum = 0; for (int j = 0; j < n; j++) sum += a[j % 4] + @; v = sum / n; }\n",
        "if n > 0: v = cut(sum(a[j % 4] + @ for j in range(n)) / F(n))\n",
    ),
    (
        "for (int j = 0; j < n; j++) { REAL next = 0.75f * u - $ * 0.125f * v + a[j % 4]; v = u; u = next; }\n",
        "for j in range(n): u, v = cut(F(3, 4) * u - $ / 8 * v + a[j % 4]), u\n",
    ),
    (
        "for (int j = 0; j < n; j++) { REAL next = 0.875f * u - 0.5f * w; w = 0.5f * u + 0.875f * w; u = next; }\n",
        "for j in range(n): u, w = cut(F(7, 8) * u - F(1, 2) * w), cut(F(1, 2) * u + F(7, 8) * w)\n",
    ),
    (
        "for (int h = 1; h < 4; h *= 2) for (int j = 0; j < 4; j += 2 * h) for (int l = j; l < j + h; l++) { REAL odd = b[l + h] * $; b[l + h] = b[l] - odd; b[l] += odd; }\n",
        "for l, h in (0, 1), (2, 1), (0, 2), (1, 2): b[l], b[l + h] = b[l] + b[l + h] * $, b[l] - b[l + h] * $\n",
    ),
    (
        "for (int j = 1; j < n && j < 4; j++) b[j] = 0.5f * b[j - 1] + $ * b[j];\n",
        "for j in range(1, min(n, 4)): b[j] = cut(F(1, 2) * b[j - 1] + $ * b[j])\n",
    ),
    (
        "{ REAL z[41], *at = z; for (int j = 0; j < n; j++) *at++ = j * @; for (int j = 0; j < n; j++) w += z[n - 1 - j]; }\n",
        "w = w + sum(j * @ for j in range(n))\n",
    ),
    (
        "{ REAL at = fmin(fabs(@), 2.9375); int j = (int)at; v = t[j] + (at - j) * (t[j + 1] - t[j]); }\n",
        "at = min(abs(@), F(47, 16)); j = trunc(at); v = t[j] + (at - j) * (t[j + 1] - t[j])\n",
    ),
    (
        "{ REAL *either = @ > $ ? &u : &v; *either = *either * 0.5f + y; }\n",
        "if @ > $: u = u / F(2) + y\nelse: v = v / F(2) + y\n",
    ),
    (
        "switch (k % 3) { case 0: u = -u; break; case 1: v = @; /* falls through */ default: w = $; }\n",
        "if k % 3 == 1: v = @\nif k % 3: w = $\nelse: u = -u\n",
    ),
    (
        "{ int j = 0; do w = w / 2 + $; while (SQ(w) + SQ(x) > 1 && ++j < 30); }\n",
        "for j in range(30):\n  w = cut(w / F(2) + $)\n  if not w * w + x * x > 1: break\n",
    ),
]
"""Loops and accesses that the analysis has a special way with. @ is an expression, $ a constant."""


def indent(text):
    return "".join(f"  {line}\n" for line in text.splitlines())


def filled(forms, *parts):
    return Text(*(form.format(*(part[side] for part in parts)) for side, form in enumerate(forms)))


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


class Writer:
    def __init__(self, rng, real):
        self.rng, self.real, self.counters, self.loops = rng, real, [], 0
        self.in_helper = False

    def one_of(self, choices):
        return self.rng.choice(choices)

    def constant(self):
        value = self.one_of(CONSTANTS)
        value = single(value) if self.real == "float" else float(value)
        return Text(f"({value!r}{'f' * (self.real == 'float')})", f"F({value!r})")

    def index(self):
        moving = [f"({x} + {by}) % {LENGTH}" for x in self.counters for by in (0, 1)]
        return self.one_of([*moving, *moving, "1", "0", "2", f"k % {LENGTH}"])

    def place(self):
        return self.one_of([*VARIABLES, "u", "w", f"t[{self.index()}]", f"b[{self.index()}]"])

    def leaf(self):
        if self.in_helper:
            return self.one_of([Text("x", "x"), Text("y", "y"), self.constant()])
        kind = self.one_of(["place"] * 4 + ["input"] * 3 + ["constant"] * 2 + ["integer"])
        if kind == "constant":
            return self.constant()
        if kind == "integer":
            name = self.one_of([*self.counters, "k", "n"])
            return Text(f"(REAL){name}", name)
        name = self.place() if kind == "place" else self.one_of(["x", "y", f"a[{self.index()}]"])
        return Text(name, name)

    def expression(self, depth=2):
        kind = self.one_of(["leaf", "binary", "binary", "binary", "unary", "unary", "choice"])
        if not depth or kind == "leaf":
            return self.leaf()
        parts = [self.expression(depth - 1) for _ in range(1 if kind == "unary" else 2)]
        if kind == "choice":
            return filled(("({2} ? {0} : {1})", "({0} if {2} else {1})"), *parts, self.test())
        result = filled(self.one_of(UNARY if kind == "unary" else BINARY), *parts)
        return filled(("(REAL){0}", "{0}"), result) if "(int)" in result.c[:5] else result

    def test(self):
        sign = self.one_of(["<", ">", "<=", ">=", "<", "==", "!="])
        simple = filled((f"{{0}} {sign} {{1}}",) * 2, self.expression(1), self.leaf())
        form = self.one_of([None, None, None, ("&&", "and"), ("||", "or")])
        return filled([f"({{0}} {x} {{1}})" for x in form], simple, self.test()) if form else simple

    def block(self, depth):
        parts = [self.statement(depth) for _ in range(self.one_of([1, 2, 2, 3]))]
        return Text(*(indent("".join(texts)) for texts in zip(*parts, strict=True)))

    def statement(self, depth):
        kinds = ["assign", "add", "add", "blend", "least", "call", "pair", "count", "swap"]
        kinds += ["if", "else", "for", "for", "for", "while"] * bool(depth)
        kind, place = self.one_of(kinds + ["jump"] * bool(self.loops)), Text(*[self.place()] * 2)
        if self.rng.random() < 0.2:
            forms = self.one_of(IDIOMS)
            texts = (
                x.replace("{", "{{").replace("}", "}}").replace("@", "{0}").replace("$", "{1}")
                for x in forms
            )
            return filled(texts, self.expression(1), self.constant())
        if kind in ("for", "while"):
            return self.loop(kind, depth)
        if kind in ("if", "else"):
            first = filled(
                ("if ({0}) {{\n{1}}}\n", "if {0}:\n{1}"), self.test(), self.block(depth - 1)
            )
            forms = "{0}else {{\n{1}}}\n", "{0}else:\n{1}"
            return filled(forms, first, self.block(depth - 1)) if kind == "else" else first
        if kind == "jump":
            word = self.one_of(["break", "continue"])
            return filled((f"if ({{0}}) {word};\n", f"if {{0}}: {word}\n"), self.test())
        if kind == "count":
            return filled(("if ({0}) k++;\n", "if {0}: k += 1\n"), self.test())
        forms = {
            "assign": ("{0} = {1};\n", "{0} = {1}\n"),
            "add": ("{0} += {1};\n", "{0} = cut({0} + {1})\n"),
            "blend": ("{0} += 0.25f * ({1} - {0});\n", "{0} = cut({0} + F(1, 4) * ({1} - {0}))\n"),
            "least": ("if ({1} < {0}) {0} = {1};\n", "{0} = min({0}, {1})\n"),
            "swap": ("SWAP({0}, v);\n", "{0}, v = v, {0}\n"),
            "call": (
                "u = helper({0}, {1}, &w);\n",
                "side = [w]; u = helper({0}, {1}, side); w = side[0]\n",
            ),
            "pair": ("s = turned(s, {1});\n", "by = {1}; s = Pair(cut(s.im * by), s.re - by)\n"),
        }
        return filled(forms[kind], place, self.expression())

    def loop(self, kind, depth):
        name = f"i{len(self.counters)}"
        count = self.one_of(["n", "n", "3", str(LENGTH), "20"] if not self.counters else ["3", "n"])
        test = self.test() if kind == "while" else Text("1", "True")
        self.counters.append(name)
        self.loops += 1
        body = self.block(depth - 1)
        self.counters.pop()
        self.loops -= 1
        head = f"for (int {name} = 0; {name} < {count}{' && {0}' * (kind == 'while')}; {name}++)"
        forms = (
            f"{head} {{{{\n{{1}}}}}}\n",
            f"for {name} in range({count}):\n  if not ({{0}}): break\n{{1}}",
        )
        return filled(forms, test, body)

    def helper(self):
        self.in_helper = True
        forms = (
            "  if ({0}) return {1};\n  *side += {2};\n  return {3};\n",
            "if {0}: return {1}\nside[0] += {2}\nreturn {3}\n",
        )
        text = filled(forms, self.test(), self.expression(1), self.leaf(), self.expression())
        self.in_helper = False
        return text


@st.composite
def functions(draw):
    real = draw(st.sampled_from(["float", "double"]))
    # Hypothesis's own choices come in families of near twins, which would test little.
    rng = draw(st.randoms(use_true_random=True))
    writer = Writer(rng, real)
    ranges = {name: rng.choice(RANGES) for name in "abxy"}
    extra = rng.choice(["", "", "", "bits(16)", "bits(8)", "bits(64)", "max_error(0.5)"])
    helper, body = writer.helper(), writer.block(rng.choice([0, 1, 1, 1, 2]))
    return Function(
        real,
        ranges,
        extra,
        helper,
        Text(body.c, "".join(x[2:] + "\n" for x in body.python.splitlines())),
    )


def inputs(function, rng):
    """`x`, `y`, `n`, `a` and `b`, often at the ends of their ranges or near a round number."""

    def within(name):
        low, high = function.ranges[name]
        special = rng.choice([0, 1, 0.5, -1, 0.125, 2, 3]) + rng.choice(
            [0, 1e-10, -1e-10, -1e-7, 3e-5]
        )
        value = rng.choice([low, high, rng.uniform(low, high), rng.uniform(low, high), special])
        value = min(max(value, low), high)
        return single(value) if function.real == "float" else float(value)

    n = rng.choice([0, 1, MOST_TRIPS, rng.randrange(MOST_TRIPS)])
    return [within("x"), within("y"), n, *(within(name) for name in "ab" for _ in range(LENGTH))]
