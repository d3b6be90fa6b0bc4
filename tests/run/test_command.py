import json
import shutil
import subprocess
import sys
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "samples" / "lud.c"
REFERENCE = Path(__file__).parents[2] / "benchmarks" / "expert" / "lud.c"
MAIN = "import sys; from annotator.cli import main; sys.exit(main())"


def annotate_verify(*arguments):
    command = [sys.executable, "-c", MAIN, "verify", "--device", "cpu", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_agreement_exits_with_0(write):
    shutil.copy(SAMPLE, "lud.c")
    done = annotate_verify("lud.c", "--args", "10", "--format", "json", "--", "-DUNUSED")
    assert done.returncode == 0, done.stderr
    trial = json.loads(done.stdout)["trials"][0]
    assert trial["after"]["counts"]["bytes_to_host"] < trial["before"]["counts"]["bytes_to_host"]
    assert Path("lud.c").read_bytes() == SAMPLE.read_bytes()


def test_a_difference_exits_with_1(write):
    losing = write("lud.c", REFERENCE.read_text().replace("data map(tofrom:", "data map(to:"))
    done = annotate_verify(losing, "--original", SAMPLE)
    assert done.returncode == 1, done.stderr
    assert "First difference: stdout line 2" in done.stdout


def test_bad_usage_exits_with_2(write):
    for arguments in (["absent.c"], [SAMPLE, "--args", "'open"], [write("bad.c", "int main(")]):
        done = annotate_verify(*arguments)
        assert done.returncode == 2
        assert done.stderr and "Traceback" not in done.stderr
