"""Random whole programs print the same after rewriting. ANNOTATE_FUZZ=N tries N new ones."""

import os
import random

from harness import compare
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from programs import generate

LONG_RUN = int(os.environ.get("ANNOTATE_FUZZ", "0"))
SIZES = [(64, 9), (7, 0), (33, 1), (8, 4)]


def check(folder, seed):
    program, unseen = generate(random.Random(seed), scenarios=6)
    builds = [[], ["-DTRACE"]] if "TRACE" in program else [[]]
    return compare(
        folder, {"main.c": program}, linked={"unseen.c": unseen}, builds=builds, sizes=SIZES
    )


def test_generated_programs_keep_their_output(tmp_path_factory):
    results = []

    @settings(
        max_examples=LONG_RUN or 8,
        derandomize=not LONG_RUN,
        deadline=None,
        database=None,
        phases=[Phase.generate],
    )
    @given(st.integers(0, 2**32))
    def keeps_its_output(seed):
        results.append(check(tmp_path_factory.mktemp(f"seed{seed}-"), seed))

    keeps_its_output()
    assert sum(result.after[0] for result in results) < sum(result.before[0] for result in results)
