import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from projects import ALONE, SHOW, STEP, STEP_WITH_HOST_WRITE, annotate, command, commit, git, main

ROOT = Path(__file__).parents[2]
FRAGMENT = "static void twice(int n, real *a) {\n#pragma omp target\na[0] *= 2;\n}\n"


def test_pre_commit_installs_and_runs_both_hooks(write, tmp_path, monkeypatch):
    hooks = tmp_path / "hooks"
    for name in ("annotator", "rules", "templates"):
        shutil.copytree(ROOT / name, hooks / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".pre-commit-hooks.yaml", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, hooks)
    commit(hooks)
    revision = git("rev-parse", "HEAD", folder=hooks, text=True).stdout.strip()
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    listed = "[{id: annotate-check}, {id: annotate}]"
    write(
        ".pre-commit-config.yaml", f"repos: [{{repo: {hooks}, rev: '{revision}', hooks: {listed}}}]"
    )
    commit()
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], check=True, capture_output=True)

    def attempt():
        git("add", "-A")
        done = git("commit", "-m", "work", check=False, text=True)
        return done.returncode, done.stderr

    first, step = write("main.c", main()), write("step.c", STEP + SHOW)
    write("fragment.h", FRAGMENT)
    status, said = attempt()
    assert status == 1 and said.count("Failed") == 2, said
    assert "files were modified by this hook" in said and "fragment.h" not in said
    assert "target data" in first.read_text()
    status, said = attempt()
    assert status == 0 and said.count("Passed") == 2, said

    # Only the callee is staged, and the region in its caller no longer fits.
    step.write_text("void keep(double *);\n" + STEP.replace("\n}", "\nkeep(a);\n}") + SHOW)
    status, said = attempt()
    assert status == 1 and "annotate main.c" in said, said
    assert annotate("main.c", "step.c").returncode == 0
    assert attempt()[0] == 0


@pytest.mark.parametrize("mode", [(), ("--check",)])
def test_it_says_nothing_when_there_is_nothing_to_do(mode, write):
    declined = main("step(n, a);\nlog_state(a);", f"{STEP}{SHOW}void log_state(double *);")
    files = {
        "declined.c": declined,
        "fragment.h": FRAGMENT,
        "windows.c": "#include <windows.h>\n",
        "vendor/heat.c": ALONE,
        "kernel.cu": "__global__ void k() {}\n",
    }
    for name, text in {**files, "annotate.toml": 'exclude = ["vendor"]\n'}.items():
        write(name, text)
    done = annotate("--hook", *mode, *files)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert all(Path(name).read_text() == text for name, text in files.items())
    assert annotate("fragment.h").returncode == 2


def test_an_excluded_buffer_comes_back_as_it_was(write):
    write("annotate.toml", 'exclude = ["vendor"]\n')
    done = annotate("--hook", "-", "--stdin-filename", "vendor/heat.c", stdin=ALONE.encode())
    assert (done.returncode, done.stdout) == (0, ALONE.encode())


def test_copies_that_run_at_once_give_what_one_gives(write):
    files = {"main.c": main(), "step.c": STEP_WITH_HOST_WRITE + SHOW}
    files |= {f"alone{i}.c": ALONE for i in range(2)}
    for name, text in files.items():
        write(name, text)
    commit()
    assert annotate("--no-cache").returncode == 0
    expected = {name: Path(name).read_text() for name in files}
    git("checkout", ".")
    shares = [list(files), ["main.c", "step.c", "alone0.c"], ["alone0.c", "alone1.c"], list(files)]
    copies = [subprocess.Popen(command("--hook", *x), stderr=subprocess.PIPE) for x in shares]
    for copy in copies:
        said = copy.communicate()[1]
        assert copy.returncode == 0, said
    assert {name: Path(name).read_text() for name in files} == expected
    assert set(os.listdir()) == {".git", *files}


def test_an_editor_gets_its_buffer_back_whatever_goes_wrong(write):
    lost = ALONE.replace("map(a[0:n])", "map(from: a[0:n])").encode()
    assert annotate("-", stdin=lost).returncode == 1
    assert annotate("-", "--exit-zero", stdin=lost).returncode == 0
    write("annotate.toml", "selcet = []\n")
    done = annotate("-", stdin=lost)
    assert (done.returncode, done.stdout) == (2, lost)
