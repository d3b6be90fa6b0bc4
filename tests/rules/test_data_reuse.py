"""Each program is built and run before and after. Budgets are in arrays of the first run."""

import pytest
from harness import compare
from snippets import ARRAY, expand, program

GROW = "\n@map(tofrom: a[0:n])\nEACH a[i] = a[i] / 2 + i;\n"
SMOOTH = "\n@map(to: a[0:n]) map(from: b[0:n])\nEACH b[i] = a[i] / 2 + a[n - 1 - i] / 3;\n"
SWAP = "{ double *old = a; a = b; b = old; }"
BUMP = "void bump(int n, double *a) {" + GROW + "}\n"

# name: (budget, body[, code before main[, code at the end]])
SAVINGS = {
    "needless_directions": (2, "@map(tofrom: a[0:n], b[0:n])\nEACH a[i] = b[i];"),
    "full_write_in_a_loop_that_may_not_run": (2, "STEPS {\n@map(a[0:n], b[0:n])\nEACH a[i] = b[i] + t;\n}"),
    "only_one_result_is_read": (1.01, f"STEPS {{{GROW}}}", "", 'printf("%g\\n", a[n - 1]);'),
    "swap_with_early_return": (2, f'STEPS {{{SMOOTH}{SWAP}\nif (t == 9) {{ show(a, n); return 0; }}\n}}'),
    "swap_and_goto": (3, f"STEPS {{{SMOOTH}{SWAP}\nif (t == 9) goto out;\n}}\nout:"),
    "three_way_rotation": (3, "STEPS {\n@map(to: a[0:n], b[0:n]) map(from: c[0:n])\nEACH c[i] = (a[i] + b[i]) / 2;\ndouble *x = b; b = a; a = c; c = x;\n}"),
    "swap_in_a_callee": (2, f"STEPS {{{SMOOTH}trade(&a, &b);\n}}", "static void trade(double **x, double **y) { double *z = *x; *x = *y; *y = z; }"),
    "two_swap_loops": (2, f"STEPS {{{SMOOTH}{SWAP}}}\nSTEPS {{{SMOOTH}{SWAP}}}"),
    "array_of_buffers": (4, "double *u[2] = {a, b};\nSTEPS {\ndouble *x = u[t % 2], *y = u[1 - t % 2];\n@map(to: x[0:n]) map(from: y[0:n])\nEACH y[i] = x[i] / 2 + 1;\n}", "", "show(a, n); show(b, n);"),
    "names_that_are_unset_or_freed": (2.03, "struct s *s = malloc(sizeof *s); int m; double *p;\ns->n = n; if (argc > 9) m = n, p = a; free(s);\nSTEPS {" + GROW + "a[n - 1] = t;\n}", "struct s { int n; };"),
    "break_and_continue": (3, f"STEPS {{{GROW}if (t % 2) continue;\nif (t == 8) {{ show(a, n); break; }}\n}}"),
    "switch_in_the_loop": (7.01, f"STEPS {{{GROW}switch (t % 4) {{\ncase 0: show(a, n); break;\ncase 1: a[0] = 1;\ndefault: break;\n}}\n}}"),
    "loop_test_reads_it": (2.03, f"int t = 0;\nwhile (a[3] < 1e9 && t++ < steps) {{{GROW}}}"),
    "do_while_test_reads_it": (2.03, f"int t = 0;\ndo {{{GROW}}} while (a[3] < 1e9 && ++t < steps);"),
    "argument_reads_it": (2.03, "STEPS add(n, a, a[1]);", "static void add(int n, double *a, double x) {\n@map(a[0:n])\nEACH a[i] = (a[i] + x) / 2;\n}"),
    "boundaries_in_a_shared_callee": (4.2, "STEPS { step(n, a); step(n, b); }", f"static void step(int n, double *a) {{{GROW}a[0] = a[n - 2];{GROW}}}", "show(a, n); show(b, n);"),
    "output_decided_in_the_callee": (4, f"STEPS {{{GROW}maybe(t, a, n);\n}}", "static void maybe(int t, double *x, int n) { if (t % 10) return; show(x, n); }"),
    "halo_by_memcpy": (2.2, f"STEPS {{{GROW}memcpy(a, a + n - 3, 3 * sizeof *a);\n}}"),
    "halo_by_loop": (2.2, f"STEPS {{{GROW}for (int h = 0; h < 3; h++) a[h] = a[n - 3 + h];\n}}"),
    "one_row_for_the_host": (22.1, "double *g = make(10 * n, 1);\nSTEPS {\n@map(g[0:10 * n])\nfor (int i = 0; i < 10 * n; i++) g[i] += i;\nif (t == 3) show(g + 4 * n, n);\nif (t == 5) EACH g[9 * n + i] = 0;\n}", "", "show(g, 10 * n);"),
    "two_arrays_in_one_allocation": (4, "double *u = make(2 * n, 1), *v = u + n;\nSTEPS {\n@map(to: v[0:n]) map(tofrom: u[0:n])\nEACH u[i] += v[i];\n}", "", "show(u, 2 * n);"),
    "halves": (2, "int h = n / 2;\nSTEPS {\n@map(a[0:h])\nfor (int i = 0; i < h; i++) a[i] += 1;\n@map(a[h:n - h])\nfor (int i = h; i < n; i++) a[i] += 2;\n}"),
    "shrinking_section": (2, "for (int t = 0; t < steps && t < n; t++) {\n@map(a[t:n - t])\nfor (int i = t; i < n; i++) a[i] += 1;\n}"),
    "scratch_mapped_alloc": (2, "STEPS {\n@map(alloc: b[0:n]) map(a[0:n])\nEACH { b[i] = a[i] / 2; a[i] = b[i] + 1; }\n}"),
    "authors_region_in_a_callee": (3, "STEPS twice(n, a, b);", "static void twice(int n, double *a, double *b) {\n#pragma omp target data map(a[0:n]) map(to: b[0:n])\n{\n@\nEACH a[i] += b[i];\n@\nEACH a[i] /= 2;\n}\n}"),
    "authors_enter_and_exit_each_step": (2, "STEPS {\n#pragma omp target enter data map(to: a[0:n])\n@\nEACH a[i] += 1;\n#pragma omp target exit data map(from: a[0:n])\n}"),
    "invariant_if_clause": (2, "STEPS {\n@map(a[0:n]) if(target: n > 50)\nEACH a[i] += t;\n}"),
    "null_unless_used": (3, "double *w = n > 50 ? b : NULL;\nSTEPS {" + GROW + "if (w) {\n@map(to: w[0:n]) map(a[0:n])\nEACH a[i] += w[i];\n}\n}"),
    "pointer_to_struct": (3.01, "struct s *s = malloc(sizeof *s);\ns->n = n; s->a = a; s->b = b;\nSTEPS step(s);", "struct s { int n; double *a, *b; };\nstatic void step(struct s *s) {\n@map(to: s[0:1], s->b[0:s->n]) map(s->a[0:s->n])\nfor (int i = 0; i < s->n; i++) s->a[i] += s->b[i];\n}"),
    "struct_that_the_host_changes": (2.1, "struct s { int n; double dt, *a; } s = {n, 1, a};\nSTEPS {\n@map(to: s) map(s.a[0:s.n])\nfor (int i = 0; i < s.n; i++) s.a[i] += s.dt;\ns.dt *= 0.5;\n}"),
    "struct_members_swapped": (2, "struct s s = {n, a, b};\nSTEPS { step(&s); double *x = s.u; s.u = s.v; s.v = x; }", "struct s { int n; double *u, *v; };\nstatic void step(struct s *s) {\nint n = s->n; double *a = s->u, *b = s->v;" + SMOOTH + "}", "show(s.u, n);"),
    "array_of_structs": (4.1, "struct p { double x, v; } *p = calloc(n, sizeof *p);\nSTEPS {\n@map(p[0:n])\nEACH p[i].x += p[i].v + i;\np[2].v = t;\n}", "", 'EACH a[i] = p[i].x; show(a, n);'),
    "variable_length_rows": (8.1, "double (*g)[n] = (double (*)[n])make(4 * n, 1);\nSTEPS {\n@map(g[0:4][0:n])\nEACH g[1][i] += g[0][i] + g[3][i];\ng[0][2] = g[1][1];\n}", "", "show(g[0], 4 * n);"),
    "global_arrays_and_macros": (2, "STEPS step();", "#define N 1000\n#define MAPS map(tofrom: g[0:N])\nstatic double g[N];\nstatic void step(void) {\n@MAPS\nfor (int i = 0; i < N; i++) g[i] += i;\n}", "show(g, N);"),
    "pragma_operator": (2, "STEPS {\nOFFLOAD(a[0:n]) EACH a[i] += t;\n}", '#define PRAGMA(x) _Pragma(#x)\n#define OFFLOAD(s) PRAGMA(omp target teams distribute parallel for map(s))'),
    "split_directives_and_comments": (2, "STEPS {\n#  pragma omp target /* why */ \\\n map(tofrom : a[:n]) // not map(b)\n#pragma omp teams distribute parallel for\nEACH a[i] += t;\n}"),
    "everything_on_one_line": (2.03, "STEPS { bump(n, a); if (t > 1) a[0] = 1; else a[1] = 2; } show(a, n);", "static " + BUMP),
    "local_array_of_a_shared_callee": (4, "work(n, steps, a); work(n, steps, c);", "static void work(int n, int steps, double *a) {\ndouble *b = malloc(n * sizeof *b);\nSTEPS {" + SMOOTH + "@map(to: b[0:n]) map(a[0:n])\nEACH a[i] = b[i];\n}\nfree(b);\n}", "show(a, n); show(c, n);"),
    "host_threads_read_it": (4, f"STEPS {{{GROW}if (t % 10 == 0) {{\ndouble s = 0;\n#pragma omp parallel for reduction(max: s)\nEACH s = fmax(s, a[i]);\nprintf(\"%g\\n\", s);\n}}\n}}"),
    "assertion_and_error_exit": (2.1, f"STEPS {{{GROW}assert(a[0] >= 0);\nif (a[1] < 0) {{ fprintf(stderr, \"bad\"); exit(1); }}\n}}", "#include <assert.h>"),
    "firstprivate_array": (2.5, "double w[2] = {1, 2};\nSTEPS {\n@map(w)\nfor (int i = 0; i < 2; i++) w[i] += 1;\n@map(a[0:n]) firstprivate(w)\nEACH a[i] += w[i % 2];\n}"),
}  # fmt: skip


@pytest.mark.parametrize("name", SAVINGS)
def test_moves_no_more_than_a_careful_mapping(name, tmp_path):
    budget, *parts = SAVINGS[name]
    result = compare(tmp_path, {"main.c": program(*parts)})
    assert result.after[0] <= budget * ARRAY, result.text + result.messages


# name: (what the note says, body[, code before main[, code at the end]])
TRAPS = {
    "freed_and_allocated_again": ("freed", f"STEPS {{{GROW}show(a, n); free(a); a = make(n, t);\n}}"),
    "grown_by_realloc": ("freed", f"STEPS {{{GROW}a = realloc(a, ++n * sizeof *a); a[n - 1] = 0;\n}}"),
    "discarded_write": ("does not map it back", "STEPS {\n@map(to: b[0:n]) map(a[0:n])\nEACH a[i] += b[i]++;\n}"),
    "nowait": ("asynchronously", "STEPS {\n@map(a[0:n]) nowait\nEACH a[i] += 1;\n#pragma omp taskwait\n}"),
    "always": ("always", "STEPS {\n@map(always, tofrom: a[0:n])\nEACH a[i] += 1;\n}"),
    "device_clause": ("device", "STEPS {\n@map(a[0:n]) device(t % 2)\nEACH a[i] += 1;\n}"),
    "default_device_changes": ("omp_set_default_device", f"STEPS {{ omp_set_default_device(t % 2);{GROW}}}", "#include <omp.h>"),
    "kernels_in_host_threads": ("threads", "STEPS {\n#pragma omp parallel num_threads(2)\n#pragma omp single\n{" + GROW + "}\n}"),
    "call_through_a_pointer": ("through a pointer", f"void (*volatile f)(int, double *) = bump;\nSTEPS {{{GROW}f(n, a);\n}}", "static " + BUMP),
    "recursion": ("`again`", "again(n, a, steps % 3); STEPS again(n, a, 1);", f"static void again(int n, double *a, int d) {{{GROW}a[0] += d; if (d) again(n, a, d - 1);{GROW}}}"),
    "short_unless_used": ("may not run", "double *w = n > 500 ? b : make(1, 1);\nSTEPS if (t * n > 5000) {\n@map(to: w[0:n]) map(a[0:n])\nEACH a[i] += w[i];\n}"),
    "host_reads_stale_values_on_purpose": ("author's own", "STEPS {\n#pragma omp target data map(a[0:n])\n{\n@\nEACH a[i] += 1;\nshow(a, n);\n}\n}"),
    "exit_handler_reads_it": ("exit handler", f"kept = a; atexit(look);\nSTEPS {{{GROW}if (t == 3) exit(0);\n}}", "static double *kept;\nstatic void look(void) { show(kept, 5); }"),
    "backward_goto": ("jumps backwards", f"int t = 0;\nagain:;{GROW}a[0] += 1;\nif (++t < steps) goto again;"),
    "rare_kernel_and_busy_host": ("the host", f"STEPS {{ EACH a[i] += 1;\nif (t % 10 == 0) {{{GROW}}}\n}}"),
}  # fmt: skip


@pytest.mark.parametrize("name", TRAPS)
def test_declines_and_says_why(name, tmp_path):
    reason, *parts = TRAPS[name]
    result = compare(tmp_path, {"main.c": program(*parts)})
    assert result.after[0] <= result.before[0]
    assert any(f.severity == "note" and reason in f.message for f in result.outcome.findings), (
        result.messages
    )


# Each is rewritten without FLAG, then built with and without it.
VARIANTS = {
    "branch_writes": (f"STEPS {{{GROW}#ifdef FLAG\na[0] = t;\n#endif\n}}",),
    "branch_replaces_a_full_write": ("STEPS {\n#ifndef FLAG\n@map(a[0:n])\nEACH a[i] = t;\n#endif" + GROW + "}",),
    "branch_changes_the_pointer": (f"double *p = b;\n#ifdef FLAG\np = a;\n#endif\nSTEPS {{{GROW}p[1] += 1;\n}}",),
    "branches_declare_one_name": (f"#ifdef FLAG\ndouble *p = a;\n#else\ndouble *p = b;\n#endif\nSTEPS {{{GROW}p[1] += 1;\n}}",),
    "branch_does_not_compile_alone": (f"#ifdef FLAG\nint k = 2;\n#endif\nSTEPS {{{GROW}#ifdef FLAG\na[k] = t;\n#endif\n}}",),
    "branch_returns": (f"STEPS {{{GROW}#ifdef FLAG\nif (t == 3) {{ show(a, n); return 0; }}\n#endif\n}}",),
    "kernel_becomes_a_host_loop": ("STEPS {\n#ifndef FLAG\n@map(a[0:n])\n#else\n#pragma omp parallel for\n#endif\nEACH a[i] += t;" + GROW + "}",),
    "macro_kernel_becomes_a_host_loop": ("STEPS {\nGPU EACH a[i] += t;" + GROW + "}", '#ifdef FLAG\n#define GPU\n#else\n#define GPU _Pragma("omp target teams distribute parallel for map(a[0:n])")\n#endif'),
    "macro_that_is_empty_today": (f"STEPS {{{GROW}LOG(a, n);\n}}", "#ifdef FLAG\n#define LOG(x, n) show(x, n)\n#else\n#define LOG(x, n)\n#endif"),
    "macro_that_ignores_its_argument": (f'STEPS {{{GROW}printf("%g\\n", PROBE(a));\n}}', "#ifdef FLAG\n#define PROBE(x) x[2]\n#else\n#define PROBE(x) 0.0\n#endif"),
    "function_with_two_bodies": (f"STEPS {{{GROW}look(a, n);\n}}", "#ifdef FLAG\nstatic void look(double *x, int n) { show(x, n); }\n#else\nstatic void look(double *x, int n) {}\n#endif"),
    "branch_inside_an_expression": (f'STEPS {{{GROW}printf("%g\\n", 1.0\n#ifdef FLAG\n+ a[2]\n#endif\n);\n}}',),
    "branch_inside_the_kernel": ("STEPS {\n@map(a[0:n], b[0:n])\nEACH {\na[i] += 1;\n#ifdef FLAG\nb[i] += a[i];\n#endif\n}\n}", "", "show(a, n); show(b, n);"),
    "sizes_that_agree_today": ("STEPS {\n@map(a[0:K])\nfor (int i = 0; i < M; i++) a[i] = t;\n}", "#define K 6\n#ifdef FLAG\n#define M 3\n#else\n#define M 6\n#endif"),
    "openmp_guard": ("STEPS {\n#ifdef _OPENMP\n@map(a[0:n])\n#endif\nEACH a[i] += t;\n}",),
}  # fmt: skip


@pytest.mark.parametrize("name", VARIANTS)
def test_holds_under_other_flags(name, tmp_path):
    result = compare(tmp_path, {"main.c": program(*VARIANTS[name])}, builds=[[], ["-DFLAG"]])
    assert result.after[0] <= result.before[0]


LIBRARY = expand("""
void solve(int n, int steps, double *QUALIFIER a, double *QUALIFIER b) {
  STEPS {
    @map(tofrom: a[0:n])
    EACH a[i] = a[i] / 2 + i;
    @map(tofrom: b[0:n])
    EACH b[i] = b[i] / 3 + 1;
  }
}
""")
SOLVE = "void solve(int, int, double *, double *);"


@pytest.mark.parametrize(
    "call",
    [
        "solve(n, steps, a, b);",
        "solve(n, steps, a, a);",
        "solve(n - 2, steps, a, a + 2);",
        "solve(n, 0, 0, 0);",
    ],
)
def test_unseen_callers_may_pass_anything(call, tmp_path):
    caller = {"main.c": program(call, SOLVE, "show(a, n); show(b, n);")}
    result = compare(tmp_path, {"solve.c": LIBRARY.replace("QUALIFIER", "")}, linked=caller)
    assert "a + n <= b || b + n <= a" in result.text
    assert result.after[0] <= (4 * ARRAY if "a, b" in call else result.before[0])


@pytest.mark.parametrize(
    "text",
    [
        LIBRARY.replace("QUALIFIER", "restrict"),
        "#pragma annotate noalias(a, b)" + LIBRARY.replace("QUALIFIER", ""),
    ],
)
def test_restrict_or_a_hint_spares_the_overlap_test(text, tmp_path):
    result = compare(
        tmp_path, {"solve.c": text}, linked={"main.c": program("solve(n, steps, a, b);", SOLVE)}
    )
    assert "<=" not in result.text
    assert result.after[0] == 4 * ARRAY


def test_data_leaves_the_device_for_unseen_code_that_may_launch_kernels(tmp_path):
    body = f"STEPS {{{GROW}if (t % 10 == 0) bump(n, a);\n}}"
    result = compare(
        tmp_path,
        {"main.c": program(body, "void bump(int, double *);")},
        linked={"other.c": expand(BUMP)},
    )
    assert result.after[0] == 10 * ARRAY


def test_updates_go_into_another_file_of_the_run(tmp_path):
    other = expand(f"void step(int n, double *a) {{{GROW}a[0] = a[n - 1];{GROW}}}\n")
    result = compare(
        tmp_path,
        {"main.c": program("STEPS step(n, a);", "void step(int, double *);"), "step.c": other},
    )
    assert result.after[0] <= 2.05 * ARRAY


def test_a_shared_callee_gets_no_update_that_would_disturb_the_authors_region(tmp_path):
    top = f"static void step(int n, double *a) {{{GROW}a[0] += a[n - 1];{GROW}}}"
    body = "STEPS step(n, a);\n#pragma omp target data map(b[0:n])\nSTEPS step(n, b);"
    result = compare(tmp_path, {"main.c": program(body, top, "show(a, n); show(b, n);")})
    assert "update" not in result.text


@pytest.mark.parametrize(
    "hinted",
    [
        "#pragma annotate ignore(data-reuse)\nSTEPS {" + GROW + "}",
        "STEPS {\n#pragma annotate ignore(data-reuse)" + GROW + "}",
    ],
)
def test_an_ignore_hint_is_honoured(hinted, tmp_path):
    result = compare(tmp_path, {"main.c": program(hinted)})
    assert not result.outcome.changed
    assert not result.outcome.findings


CXX = {
    "swap_and_new": (2, "a = new double[n](); b = new double[n];\nSTEPS {" + SMOOTH + "std::swap(a, b);\n}"),
    "vector_by_reference": (2.03, "std::vector<double> v(n, 1.0);\nSTEPS { step(v); std::cout << v[2] << '\\n'; }", "static void step(std::vector<double> &v) {\nint n = v.size(); double *a = v.data();" + GROW + "}", "show(v.data(), n);"),
    "vector_that_grows": (None, "std::vector<double> v(n, 1.0);\nSTEPS { a = v.data();" + GROW + "v.push_back(v[0]); v.shrink_to_fit(); }", "", "show(v.data(), n);"),
    "lambda_reads_it": (None, "auto look = [&] { show(a, n); };\nSTEPS {" + GROW + "look();\n}"),
    "destructor_reads_it": (None, "STEPS { Look look{a, n};" + GROW + "}", "struct Look { double *x; int n; ~Look() { show(x, n); } };"),
    "exception_leaves_the_loop": (None, "try { run(n, steps, a); } catch (int) { puts(\"caught\"); }", "static void check(int t) { if (t == 3) throw 1; }\nstatic void run(int n, int steps, double *a) { STEPS {" + GROW + "check(t); } }"),
    "reference_to_an_element": (2.03, "double &first = a[0];\nSTEPS {" + GROW + "first = t;\n}"),
}  # fmt: skip


@pytest.mark.parametrize("name", CXX)
def test_cxx(name, tmp_path):
    budget, body, *rest = CXX[name]
    top = "#include <iostream>\n#include <utility>\n#include <vector>\n" + "".join(rest[:1])
    result = compare(tmp_path, {"main.cpp": program(body, top, *rest[1:])})
    assert result.after[0] <= (budget * ARRAY if budget else result.before[0]), result.messages
