"""The report, and real JupyterLab on the loopback interface, in Chromium."""

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import pytest

import dualforms as dfm
from dualforms import display

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("jupyterlab")
pytest.importorskip("ipywidgets")
nbformat = pytest.importorskip("nbformat")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")

FLAGS = "gpu quic background-networking component-update sync"
PATIENCE = 150  # seconds; reached only when something is wrong
NARROW = 750  # pixels of output, in a window of 1,100 with the file browser open
PHONE = 390
LABEL = "<b>$x_1$</b>"
OTHER = r"#\(a\) {50%} & $$b$$"
CELLS = [
    f"""
import dualforms as dfm
from dualforms import kernels, losses
X, y = [[0, 0], [2, 2], [2, 0], [3, 0]], [{OTHER!r}] * 2 + [{LABEL!r}] * 2
problem = dfm.svm(X, y, C=10)
dfm.dual(problem)
""",
    "dfm.solve(problem)",
    """
form = dfm.primal(problem)
others = [dfm.ridge(X, [1, 2, 0, 1], kernels.RBF()), dfm.logistic(X, y, sample_weight=[1, 2, 3, 1])]
others += [dfm.svm(X, y, penalty="l1"), dfm.Problem(X, [1, 2, 0, 1], losses.Huber())]
display(form.edit({"a_b": form.variables["w"][0] >= 2}), *map(dfm.derive, [problem, *others]))
display(*map(dfm.primal, others), *map(dfm.dual, others))
""",
    "dfm.plot.explorer()",
    """
import numpy as np
six = np.random.default_rng(0).normal(size=(6, 6))
wide = dfm.nu_svr(six, six[0], sample_weight=1 + six[1] ** 2)
display(dfm.primal(wide), dfm.dual(wide), dfm.derive(wide))
""",
]


@contextlib.contextmanager
def jupyterlab(folder):
    """A private server that makes no outside request. Yields a notebook's address."""
    token, runtime = secrets.token_hex(), folder / "runtime"
    places = {f"JUPYTER_{name.upper()}_DIR": str(folder / name) for name in ("runtime", "config", "data")}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    env = os.environ | places | {"IPYTHONDIR": str(folder / "ipython")}
    with (folder / "log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE
        while not list(runtime.glob("jpserver-*.html")):  # written after the JSON file
            assert server.poll() is None, (folder / "log").read_text()
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.1)
        port = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        flags = [f"--disable-{flag}" for flag in FLAGS.split()]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("lab")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell.strip()) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "test.ipynb")
    settings = folder / "config/lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that cells out of view are rendered too
    with jupyterlab(folder) as address:
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(address)
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
        yield page
        page.close()


def output(page, cell):
    return page.locator(".jp-CodeCell").nth(cell).locator(".jp-OutputArea")


def test_the_mathematics_is_typeset(page):
    page.wait_for_function(
        "![...document.querySelectorAll('.dualforms')].some(e => /\\\\begin/.test(e.innerText))"
    )
    # The edit, six steps for each textbook method, seven for the other two, and their eight forms.
    assert output(page, 2).locator("mjx-container").count() == 1 + 3 * 6 + 2 * 7 + 8
    # MathJax shows a syntax error as merror, and an unknown command in red.
    assert page.locator("mjx-merror, mjx-container [mathcolor='red']").count() == 0


def test_six_rows_fit_a_narrow_notebook(page):
    formulas = output(page, 4).locator("mjx-container > mjx-math")
    playwright.expect(formulas).to_have_count(2 + 6, timeout=1000 * PATIENCE)
    assert max(formulas.evaluate_all("all => all.map(e => e.getBoundingClientRect().width)")) < NARROW


def test_labels_show_as_typed(page):
    typeset = output(page, 0).locator("mjx-assistive-mml").text_content().replace("\N{NO-BREAK SPACE}", " ")
    assert LABEL in typeset
    assert OTHER in typeset.replace("\N{SET MINUS}", "\\")
    assert all(label in output(page, 1).inner_text() for label in (LABEL, OTHER))
    assert output(page, 1).locator("mjx-container, b").count() == 0


def test_moving_a_slider_redraws_the_boundary_and_the_certificate(page):
    explorer = output(page, 3)
    picture, certificate = explorer.locator("img"), explorer.locator(".dualforms")
    expect = playwright.expect
    expect(certificate).to_contain_text("C = 1,", timeout=1000 * PATIENCE)
    figure = certificate.locator("th:text-is('primal') + td")
    before, primal = picture.screenshot(), figure.inner_text()
    source, handle = picture.get_attribute("src"), explorer.locator(".noUi-handle").first
    handle.hover()
    page.mouse.down()
    page.mouse.move(handle.bounding_box()["x"] + 500, handle.bounding_box()["y"])
    page.mouse.up()
    expect(certificate).to_contain_text("C = 1000,", timeout=1000 * PATIENCE)
    expect(picture).not_to_have_attribute("src", source)
    assert "optimal" in certificate.inner_text()
    assert float(figure.inner_text()) > float(primal)
    assert picture.screenshot() != before


@pytest.fixture(scope="module")
def report(browser):
    problem = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [OTHER] * 2 + [LABEL] * 2, C=10)
    page = browser.new_page()
    page.set_content(display.report(dfm.compare(problem, ["CLARABEL", "smo", "newton"]), data=LABEL))
    yield page
    page.close()


# The left, right and top of each element's text, and the number of lines that it takes.
BOXES = """all => all.map(e => {
    const range = document.createRange();
    range.selectNodeContents(e);
    const box = range.getBoundingClientRect();
    return [box.left, box.right, box.top, box.height / parseFloat(getComputedStyle(e).fontSize)];
})"""


def test_on_a_phone_each_solver_stands_beside_its_gap_time_and_verdict(report):
    report.set_viewport_size({"width": PHONE, "height": 800})
    assert report.evaluate("document.documentElement.scrollWidth") == PHONE
    head, *rows = report.locator("tr:has([data-minor])").all()
    main = ":scope > :not([data-minor])"
    assert head.locator(main).all_inner_texts() == [
        "form",
        "solver",
        "raw gap",
        "gap",
        "solver ms",
        "verdict",
    ]
    assert len(rows) == 5
    for row in (head, *rows):
        lefts, rights, tops, lines = zip(*row.locator(main).evaluate_all(BOXES), strict=True)
        assert all(right < left for right, left in zip(rights, [*lefts[1:], PHONE], strict=True))
        if row is not head:
            assert max(tops) - min(tops) < 5
            assert max(lines[1:5]) < 2
    for math in report.locator("math").all():
        assert math.bounding_box()["x"] + math.bounding_box()["width"] < PHONE


def test_on_a_desktop_the_primal_stands_beside_the_dual(report):
    report.set_viewport_size({"width": 1280, "height": 800})
    primal, dual = (math.bounding_box() for math in report.locator("math").all())
    assert primal["x"] + primal["width"] < dual["x"]
    assert primal["y"] == dual["y"]
    assert all(LABEL in math.text_content() for math in report.locator("math").all())
    assert report.locator("b, script").count() == 0


def test_a_number_does_not_break_however_narrow_its_place(browser):
    page = browser.new_page()
    solution = dfm.solve(dfm.svm([[0], [2]], [0, 1]))
    page.set_content(f'<div style="width: 1px">{display.html(solution.certificate)}</div>')
    numbers = page.get_by_text(re.compile(r"^[\d.]+e-\d+$")).evaluate_all(BOXES)
    page.close()
    assert numbers
    assert all(lines < 2 for *_, lines in numbers)


def test_a_comparisons_verdicts_stay_in_view_in_a_narrow_notebook(browser):
    page = browser.new_page()
    comparison = dfm.compare(dfm.svm([[0], [2]], [0, 1]), ["CLARABEL"])
    page.set_content(f'<div style="width: {NARROW}px">{display.html(comparison)}</div>')
    boxes = [cell.bounding_box() for cell in page.locator("tr:has([data-minor]) > :last-child").all()]
    width = page.locator("table").first.bounding_box()["width"]
    page.close()
    assert width > NARROW
    assert len(boxes) == 4
    assert all(box["x"] + box["width"] < NARROW + 10 for box in boxes)
