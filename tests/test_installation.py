"""The package works when installed outside the checkout, and takes rules from other packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = ["annotator", "rules", "templates", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"]
PLUGIN = """
from annotator.rules.rule import Rule
RULE = Rule("quiet", "Finds nothing", "", "", lambda analysis: [], stage=60, default=False)
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_from_a_git_url(tmp_path):
    """pip builds a wheel on the way, so this covers the wheel's contents too."""
    repository, site = tmp_path / "repository", tmp_path / "site"
    repository.mkdir()
    for part in PARTS:
        copy = shutil.copytree if (ROOT / part).is_dir() else shutil.copy
        copy(ROOT / part, repository / part)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *arguments, cwd=repository)
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--target",
        site,
        f"git+{repository.as_uri()}",
    )
    assert {path.name for path in site.iterdir() if "-" not in path.name} == {"annotator", "bin"}
    for folder, name in (("annotator", ""), ("rules", "rules"), ("templates", "templates")):
        files = [p for p in (ROOT / folder).rglob("*") if p.is_file() and p.suffix != ".pyc"]
        assert all(
            (site / "annotator" / name / p.relative_to(ROOT / folder)).exists() for p in files
        )

    shutil.copy(ROOT / "samples" / "laplace.c", tmp_path)
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import annotator; print(annotator)", **options)
    run(sys.executable, site / "bin" / "annotate", "laplace.c", **options)
    assert "omp target data" in (tmp_path / "laplace.c").read_text()


def test_a_rule_from_another_package(tmp_path):
    (tmp_path / "quiet.py").write_text(PLUGIN)
    (tmp_path / "quiet-1.dist-info").mkdir()
    (tmp_path / "quiet-1.dist-info" / "METADATA").write_text("Name: quiet\nVersion: 1\n")
    (tmp_path / "quiet-1.dist-info" / "entry_points.txt").write_text(
        "[annotator.rules]\nquiet = quiet:RULE\n"
    )
    listing = run(
        sys.executable, "-m", "annotator", "rules", env={**os.environ, "PYTHONPATH": str(tmp_path)}
    )
    assert listing.splitlines()[-1].split() == ["quiet", "off", "Finds", "nothing"]
