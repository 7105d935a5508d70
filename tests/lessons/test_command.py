import json
import re
import runpy
import subprocess
import sys

import pytest

from bayeslin import cli
from bayeslin.lessons import LESSONS, Lesson
from bayeslin.lessons.cells import split
from bayeslin.lessons.running import run_lesson
from bayeslin.lessons.typesetting import Typesetter

SCRIPT = '''"""Left out."""

# %%
from bayeslin.lessons.kit import exercise, say

SEED = 1

# %% text
say("## The question\\n\\nFixed words.")

# %%
twice = 2 * SEED

# %% text
say(f"Twice the seed is {twice}, and its negative is {-twice}.")

# %% exercise
thrice = 3 * SEED
exercise("And thrice?", f"It is {thrice}.")
'''


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Every lesson becomes one short script, and the working folder is empty."""
    script, work = tmp_path / "tiny.py", tmp_path / "work"
    script.write_text(SCRIPT)
    work.mkdir()
    monkeypatch.setattr(Lesson, "path", script)
    monkeypatch.chdir(work)
    return work


def test_the_list(capsys):
    assert cli.main(["lesson", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert listed == {"lessons": [{"name": name, "title": lesson.title} for name, lesson in LESSONS.items()]}
    assert len(listed["lessons"]) == 11
    assert cli.main(["lesson"]) == 0
    assert re.search(r"^6 +challenger +Bayesian logistic", capsys.readouterr().out, re.M)


def test_listing_imports_no_numerical_library():
    code = "import sys; from bayeslin.cli import main; main(['lesson']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_the_seed_reaches_the_code_and_the_text_of_page_and_notebook(tiny, capsys):
    assert cli.main(["lesson", "5", "--out", "out", "--notebook", "--seed", "21", "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert (told["name"], told["seed"]) == ("laplace", 21)
    page, notebook = ((tiny / told[key]).read_text(encoding="utf-8") for key in ("page", "notebook"))
    for text in (re.sub("<[^>]*>", "", page), notebook):
        assert "SEED = 21" in text and "is 42, and its negative is −42." in text and "It is 63." in text
        assert "Left out" not in text
    kinds = [cell["cell_type"] for cell in json.loads(notebook)["cells"]]
    assert kinds == ["markdown", "code", "markdown", "code", "code", "code"]


def test_without_out_a_new_folder_is_made_and_named(tiny, capsys):
    assert cli.main(["lesson", "bases"]) == 0
    (page,) = tiny.glob("bayeslin-reports/*/*")
    assert page.name == "bases.html" and str(page.relative_to(tiny)) in capsys.readouterr().out


def test_json_alone_writes_nothing(tiny, capsys):
    assert cli.main(["lesson", "bases", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["page"] is None
    assert list(tiny.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["laplase"], "Did you mean laplace?"),
        (["12"], "Give 1 to 11"),
        (["0"], "Give 1 to 11"),
        (["--notebook"], "Say which lesson"),
        (["1", "--seed", "-3"], "Give a whole number"),
        (["1", "--notebook", "--json"], "Add --out"),
        (["1", "--out", "../tiny.py/below"], "Cannot write"),
    ],
)
def test_a_bad_request_gets_a_remedy(words, remedy, tiny, capsys):
    assert cli.main(["lesson", *words]) == 2
    assert remedy in capsys.readouterr().err
    assert list(tiny.iterdir()) == []


def test_no_link_is_dead_in_a_gallery_or_alone(tiny):
    names = list(LESSONS)
    for at, name in enumerate(names):
        run = run_lesson(name)
        linked = re.findall('<a rel="(.*?)" href="(.*?)"', run.page(gallery="../index.html"))
        before = [("prev", f"{names[at - 1]}.html")] if at else []
        after = [("next", f"{other}.html") for other in names[at + 1 : at + 2]]
        assert linked == [*before, ("index", "../index.html"), *after]
        alone = run.page()
        assert not re.findall('<a [^>]*href="[^#]', alone)
        assert all(f"bayeslin lesson {other}" in alone for other in names[at + 1 : at + 2])


def test_a_lesson_runs_as_a_plain_script(tiny, capsys):
    runpy.run_path(str(LESSONS["bases"].path))
    assert "Twice the seed is 2" in capsys.readouterr().out


def test_a_fault_in_a_script_points_to_its_line(tiny):
    LESSONS["bases"].path.write_text(SCRIPT.replace("2 * SEED", "SEED / 0"))
    with pytest.raises(ZeroDivisionError) as fault:
        run_lesson("bases")
    assert fault.traceback[-1].lineno == SCRIPT.split("\n").index("twice = 2 * SEED")


def test_an_unknown_kind_of_cell_is_refused():
    with pytest.raises(ValueError, match="not a kind of cell"):
        split("# %% drawnig\nx = 1\n")


def test_markdown_leaves_formulas_alone_and_glyphs_are_stored_once():
    typesetter = Typesetter()
    html = typesetter.html("*Both* $a_1 * a_1 * a$, <b>\n\n$$a < 1 \\qquad a$$")
    assert html.count("<em>") == 1 and "&lt;b&gt;" in html
    assert re.findall('aria-label="(.*?)"', html) == ["a_1 * a_1 * a", "a &lt; 1", "a"]
    assert typesetter.glyphs().count("<symbol") == len({"a", "1", "subscript 1", "*", "<"})
