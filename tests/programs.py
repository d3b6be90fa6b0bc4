"""Generates whole programs that mix kernels with host code, for comparing before and after.

Every program is correct as written and free of races. All values are small integers, so the
output is exact. It takes a size and a step count, and prints what each scenario computed.
"""

KERNEL = "#pragma omp target teams distribute parallel for"

PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define MOST 80
#define WRAP(x) ((long)(x) % 101)
typedef ELEMENT T;
struct fields { int count; T *a, *b, *c; long clock; };
void unseen_host(T *x, int n);
void unseen_kernel(T *x, int n);
static long total;

static T *make(int n, int seed) {
  T *x = malloc(n * sizeof *x);
  if (!x) return NULL;
  for (int i = 0; i < n; i++) x[i] = (i * 7 + seed) % 11;
  return x;
}
static long sum(const T *x, int n) {
  long s = 0;
  for (int i = 0; i < n; i++) s += (long)x[i] * (i % 5 + 1);
  return s;
}
static void show(const T *x, int n) { printf("%ld\\n", sum(x, n)); }
"""

UNSEEN = f"""\
typedef ELEMENT T;
void unseen_host(T *x, int n) {{ x[n / 2] = ((long)x[0] + 3) % 101; }}
void unseen_kernel(T *x, int n) {{
  {KERNEL} map(tofrom: x[0:n])
  for (int i = 0; i < n; i++) x[i] = ((long)x[i] + 2) % 101;
}}
"""

# (clauses, loop), over two distinct arrays X and Y of N elements.
KERNELS = [
    ("map(tofrom: X[0:N])", "for (int i = 0; i < N; i++) X[i] = WRAP(X[i] + i);"),
    ("map(from: X[0:N]) map(to: Y[0:N])", "for (int i = 0; i < N; i++) X[i] = WRAP(Y[i] * 3);"),
    ("map(tofrom: X[0:N], Y[0:N])", "for (int i = 0; i < N; i++) X[i] = WRAP(Y[N - 1 - i] + 1);"),
    ("map(X[0:N]) map(to: Y[0:N])", "for (int i = 1; i < N - 1; i++) X[i] = WRAP(Y[i-1] + Y[i+1]);"),
    ("map(X[0:N], Y[0:N])", "for (int i = 0; i < N; i++) if (Y[i] > 4) X[i] = 7;"),
    ("map(X[0:N], Y[0:N])", "for (int i = 0; i < N; i++) if (Y[i] > 4) X[i] = 1; else X[i] = 2;"),
    ("map(X[0:N], Y[0:N])", "for (int i = 0; i < N; i++) { if (Y[i] > 5) continue; X[i] = 3; }"),
    ("map(X[0:N]) map(to: Y[0:N])", "for (int i = 0; i < N; i++) X[i] = Y[(long)X[i] % N];"),
    ("map(X[0:N])", "for (int i = 0; i < N; i += 2) X[i] = i % 9;"),
    ("map(X[0:N])", "for (int i = N - 1; i > 0; i--) X[i] = i % 8;"),
    ("map(X[0:N / 2])", "for (int i = 0; i < N / 2; i++) X[i] = i % 6;"),
    ("map(X[1:N - 1])", "for (int i = 1; i < N; i++) X[i] = WRAP(X[i] + 5);"),
    ("map(X[0:N])", "for (int i = 0; i < 1; i++) X[N - 1] = WRAP(X[0] + X[N - 1]);"),
    ("map(to: X[0:N]) map(Y[0:N])", "for (int i = 0; i < N; i++) X[i] += 1, Y[i] = WRAP(X[i]);"),
    ("map(alloc: X[0:N]) map(Y[0:N])", "for (int i = 0; i < N; i++) X[i] = Y[i], Y[i] = WRAP(X[i] + 1);"),
    ("map(to: X[0:N]) reduction(+: total)", "for (int i = 0; i < N; i++) total += (long)X[i];"),
    ("map(X[0:N]) if(target: steps > 2)", "for (int i = 0; i < N; i++) X[i] = WRAP(X[i] + 4);"),
    ("map(X[0:N]) if(target: total % 2)", "for (int i = 0; i < N; i++) X[i] = WRAP(X[i] + 6);"),
]  # fmt: skip

HOST = [
    "show(X, N);",
    "show(X + 1, N - 2);",
    "total += X[0];",
    "total += X[N - 1] + Y[N / 2];",
    "total += X[total % N];",
    "X[0] = total % 13;",
    "X[N - 1] = WRAP(X[N - 2] + 1);",
    "X[total % N] += 1;",
    "*(X + 2) = Y[1];",
    "for (int h = 0; h < N; h++) X[h] = (h + total) % 7;",
    "for (int h = 1; h < N - 3; h++) X[h] = h % 4;",
    "for (int h = 0; h < N; h += 3) X[h] = 9;",
    "for (int h = 0; h < steps && h < N; h++) X[h] = 8;",
    "for (int h = 0; h < N; h++) if (Y[h] > 6) X[h] = 0;",
    "for (int h = 0; h < N; h++) { if (X[h] > 9) break; X[h] = 5; }",
    "for (T *h = X; h < X + 3; h++) *h = 2;",
    "memcpy(X, Y, N * sizeof(T));",
    "memset(X + 1, 0, 2 * sizeof(T));",
    "{ T *tail = X + N - 2; tail[1] = WRAP(tail[0] + 2); }",
    "{ T *either = total % 2 ? X : Y; either[1] = WRAP(either[2] + 1); }",
    "{ int k = total % N; X[k++] = 3; total += k; }",
    "total++;",
]


class Scenario:
    """One function that allocates three arrays, works on them and prints them."""

    def __init__(self, random, name):
        self.random = random
        self.name = name
        self.helpers = []
        self.count = 0
        self.storage = random.choice(["heap", "heap", "struct", "fixed", "global", "parameters"])
        self.arrays = ["f.a", "f.b", "f.c"] if self.storage == "struct" else ["a", "b", "c"]
        if self.storage == "global":
            self.arrays = [f"{name}_{array}" for array in self.arrays]
        self.size = "n"
        self.exits = ["goto done;", "return;"]
        self.quietness = random.choice([0.1, 0.3, 0.5])

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def fill(self, template):
        x, y = self.random.sample(self.arrays, 2)
        return template.replace("X", x).replace("Y", y).replace("N", self.size)

    def kernel(self):
        clauses, loop = self.random.choice(KERNELS)
        return self.fill(f"{KERNEL} {clauses}\n{loop}")

    def condition(self):
        options = ["total % 2", "total % 3 == 0", "steps > 2", "X[1] > 5", "sum(X, N) % 4 == 1"]
        return self.fill(self.random.choice(options))

    def block(self, depth, jumps):
        count = self.random.randint(1, 4 if depth else 5)
        return "\n".join(self.statement(depth + 1, jumps) for _ in range(count))

    def body(self, depth, jumps):
        """Often without braces."""
        if self.random.random() < 0.3:
            return self.random.choice([f"\n{self.kernel()}", self.fill(self.random.choice(HOST))])
        return f"{{\n{self.block(depth, jumps)}\n}}"

    def statement(self, depth, jumps):
        random = self.random
        if depth > 3 or random.random() < 0.55:
            return (
                self.fill(random.choice(HOST))
                if random.random() < self.quietness
                else self.kernel()
            )
        kinds = [self.loop] * 4 + [self.branch] * 2 + [self.call] * 3 + [self.swap] * 2
        kinds += [self.jump, self.switch, self.variant, self.region, self.rare, self.declaration]
        return random.choice(kinds)(depth, jumps)

    def loop(self, depth, jumps):
        t = self.fresh("t")
        body = self.body(depth, [*self.exits, "break;", "continue;"])
        return self.random.choice(
            [
                f"for (int {t} = 0; {t} < steps; {t}++) {body}",
                f"for (int {t} = 0; {t} < steps; {t}++) {body}",
                f"for (int {t} = 2; {t} > 0; {t}--) {body}",
                f"int {t} = 0;\nwhile ({t}++ < steps && {self.fill('X[2] != 13')}) {body}",
                f"int {t} = 0;\ndo {body} while (++{t} < steps && {self.fill('X[0] != 17')});",
            ]
        )

    def branch(self, depth, jumps):
        text = f"if ({self.condition()}) "
        if self.random.random() < 0.6:
            return text + self.body(depth, jumps)
        return f"{text}{{\n{self.block(depth, jumps)}\n}} else {self.body(depth, jumps)}"

    def switch(self, depth, jumps):
        first, second = (self.body(depth, []) for _ in range(2))
        stop = self.random.choice(["break;", ""])
        return f"switch (total % 3) {{\ncase 0: {first}\n{stop}\ncase 1: {second}\n}}"

    def jump(self, depth, jumps):
        return (
            f"if (total % 5 == 1 || {self.condition()}) {self.random.choice(jumps or self.exits)}"
        )

    def variant(self, depth, jumps):
        first, second = (self.fill(self.random.choice(HOST)) for _ in range(2))
        other = self.random.choice(["", f"#else\n{second}\n", f"#else\n{self.kernel()}\n"])
        return f"#{self.random.choice(['ifdef', 'ifndef'])} TRACE\n{first}\n{other}#endif"

    def swap(self, depth, jumps):
        if self.storage == "fixed" and self.size == "n":
            return self.kernel()
        return self.fill("{ T *old = X; X = Y; Y = old; }")

    def declaration(self, depth, jumps):
        name = self.fresh("v")
        return f"long {name} = {self.fill('X[3]')};\n{self.kernel()}\ntotal += {name};"

    def region(self, depth, jumps):
        if self.storage == "struct" and self.size == "n":
            return self.kernel()
        items = ", ".join(f"{array}[0:{self.size}]" for array in self.arrays[:2])
        inner = f"{self.kernel()}\n{self.random.choice([self.kernel(), self.fill(HOST[2])])}"
        first, second = self.arrays[:2]
        inner += (
            f"\n{KERNEL}\nfor (int i = 0; i < {self.size}; i++) {first}[i] = WRAP({second}[i] + i);"
        )
        if self.random.random() < 0.5:
            return f"#pragma omp target data map(tofrom: {items})\n{{\n{inner}\n}}"
        way = self.random.choice(["from", "from", "release"])
        return (
            f"#pragma omp target enter data map(to: {items})\n{inner}\n"
            f"#pragma omp target exit data map({way}: {items})"
        )

    def rare(self, depth, jumps):
        options = ["unseen_host(X, N);", "if (total % 4 == 0) unseen_kernel(X, N);"]
        if self.storage in ("heap", "struct", "global") and self.size == "n":
            options.append("{ free(X); X = make(N, total % 5); }")
        return self.fill(self.random.choice(options))

    def call(self, depth, jumps):
        if self.size != "n":
            return self.kernel()
        if not self.helpers or self.random.random() < 0.5:
            outer = self.arrays, self.size, self.exits
            self.arrays, self.size, self.exits = ["p", "q"], "m", ["return;"]
            name = self.fresh(f"{self.name}_helper")
            linkage = self.random.choice(["static ", ""])
            head = f"{linkage}void {name}(int m, int steps, T *p, T *q)"
            self.helpers.append((name, f"{head} {{\n{self.block(depth, [])}\n}}"))
            self.arrays, self.size, self.exits = outer
        return self.fill(f"{self.random.choice(self.helpers)[0]}(N, steps, X, Y);")

    def text(self):
        name, arrays, random = self.name, self.arrays, self.random
        work = self.block(0, []) if random.random() < 0.4 else ""
        work += "\nfor (int step = 0; step < steps; step++) {\n"
        work += f"{self.block(1, [*self.exits, 'break;', 'continue;'])}\n}}\n"
        work += self.block(1, []) if random.random() < 0.4 else ""
        shown = random.sample(arrays, random.randint(1, 3))
        ending = " ".join(
            random.choice([f"show({x}, n);", f"show({x}, n);", f"total += {x}[n - 1];"])
            for x in shown
        )
        made = [f"make(n, {seed})" for seed in range(3)]
        before, head = "", f"static void {name}(int n, int steps)"
        if self.storage == "struct":
            setup = f"struct fields f = {{n, {', '.join(made)}, 0}};"
        elif self.storage == "fixed":
            setup = "T a[MOST], b[MOST], c[MOST];\n"
            setup += "for (int i = 0; i < MOST; i++) a[i] = i % 11, b[i] = i % 7, c[i] = i % 5;"
        elif self.storage == "parameters":
            setup, head = "", f"void {name}_work(int n, int steps, T *a, T *b, T *c)"
        else:
            prefix = "" if self.storage == "global" else "T *"
            setup = " ".join(
                f"{prefix}{x} = {value};" for x, value in zip(arrays, made, strict=True)
            )
            before = "" if prefix else f"static T {', '.join(f'*{x}' for x in arrays)};\n"
        text = f"{head} {{\n{setup}\n{{\n{work}\n}}\ndone:\n{ending}\n}}"
        if self.storage == "parameters":
            text += self.caller(made)
        return before + "\n".join([*(helper for _, helper in self.helpers), text])

    def caller(self, made):
        """Through a pointer, so that the callee cannot know who calls it."""
        call = self.random.choice([f"{self.name}_work", "indirect"])
        pointer = f"void (*indirect)(int, int, T *, T *, T *) = {self.name}_work;\n" * (
            call == "indirect"
        )
        return (
            f"\nstatic void {self.name}(int n, int steps) {{\n"
            f"T *a = {made[0]}, *b = {made[1]}, *c = {made[2]};\n{pointer}"
            f"{call}(n, steps, a, b, c);\nshow(a, n); show(b, n);\n}}"
        )


def generate(random, scenarios):
    """The program, and a second file that is only linked with it."""
    element = random.choice(["double", "int"])
    names = [f"scenario{index}" for index in range(scenarios)]
    calls = "".join(f'total = 0; {n}(n, steps); printf("{n} %ld\\n", total);\n' for n in names)
    main = "int main(int argc, char **argv) {\nint n = atoi(argv[1]), steps = atoi(argv[2]);\n"
    functions = "\n\n".join(Scenario(random, name).text() for name in names)
    program = f"{PRELUDE}\n{functions}\n\n{main}{calls}}}\n"
    return program.replace("ELEMENT", element), UNSEEN.replace("ELEMENT", element)
