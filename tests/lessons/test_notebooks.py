"""Each notebook is run in a kernel as a student would run it: with a knob changed, here the seed."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from bayeslin.lessons import LESSONS
from bayeslin.lessons.cells import split
from bayeslin.lessons.notebook import lesson_notebook
from tests.browser import open_page
from tests.lessons.claims import check

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "laplace" else pytest.mark.slow) for name in LESSONS]
)
def test_notebook_runs_and_its_claims_hold_at_another_seed(name, tmp_path, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    cells = split(LESSONS[name].path.read_text(encoding="utf-8"))
    notebook = nbformat.reads(lesson_notebook(LESSONS[name], [(cell, []) for cell in cells]), as_version=4)
    knobs = notebook.cells[1]
    knobs.source = knobs.source.replace("SEED = 1", "SEED = 2")
    assert "SEED = 2" in knobs.source or name == "laplace"
    claims = f"import tests.lessons.claims\ntests.lessons.claims.check({name!r}, globals())"
    notebook.cells.append(nbformat.v4.new_code_cell(claims))

    client = NotebookClient(notebook, timeout=None, resources={"metadata": {"path": ROOT}})
    client.km = client.create_kernel_manager()
    client.km.ip = "127.0.0.1"
    client.execute(cleanup_kc=True)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output for output in outputs if output.output_type != "display_data"] == []
    assert sum("<summary>Answer" in output.data.get("text/markdown", "") for output in outputs) == 3
    sliders = [html for output in outputs if 'type="range"' in (html := output.data.get("text/html", ""))]
    assert sliders
    if name == "laplace":
        with open_page('<meta charset="utf-8">' + "".join(sliders)) as page:
            page.locator("input").first.press("End")
            assert page.locator(".frame:visible").first.get_attribute("data-value") == "100"
            # As Jupyter shows a notebook that it does not trust.
            page.reload()
            page.evaluate("document.querySelectorAll('style, svg').forEach(each => each.remove())")
            assert page.locator(".frame:visible").count() == len(sliders)
            assert page.locator(".key img").count() == page.locator(".key").count()


def test_a_notebook_of_the_first_release_still_runs(capsys):
    """It uses every name in the kit. Its outputs were left out to keep it small; never rewrite it."""
    variables = {}
    for cell in nbformat.read(Path(__file__).with_name("saved-v1") / "gaussians.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
    check("gaussians", variables)
    shown = capsys.readouterr().out
    assert shown.count("Exercise. ") == 3 and shown.count("Figure: ") >= 2 and "\t" in shown
