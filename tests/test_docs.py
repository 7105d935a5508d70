"""The examples in the README and docs/ run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from bayeslin import cli
from bayeslin.inputs.datasets import DATASETS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# Their own tests run these, at a smaller size.
SLOW = ("demo", "study", "suite", "lesson")


def blocks(page, *languages):
    return re.findall(
        rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M
    )


@every_page
def test_examples(page, tmp_path, monkeypatch):
    """A command on the reader's own files or cluster is only parsed."""
    monkeypatch.chdir(tmp_path)
    for dataset in DATASETS.values():
        shutil.copy(dataset.path, tmp_path)
    for line in "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line.replace("bayeslin/inputs/data/", ""), comments=True) or [""]
        if program in ("bayeslin", "scripts/run"):
            arguments = cli._parser(words[0]).parse_args(words)
            files = [getattr(arguments, name, None) for name in ("data", "file", "pymc", "noise_cov")]
            if words[0] not in SLOW and all(Path(file).exists() for file in files if file):
                assert cli.main(words) == 0, line
    for code in blocks(page, "python"):
        program = compile(code, page.name, "exec")
        if "import bayeslin" in code and "scheduler=" not in code and ".parquet" not in code:
            exec(program, {})


@every_page
def test_links(page):
    for target in re.findall(
        r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", page.read_text(encoding="utf-8"))
    ):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ], target
