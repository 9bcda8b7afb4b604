import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import dualforms as dfm
from dualforms import kernels, losses, plot
from tests.problems import blobs

LABEL = "<b>$x_1$</b>"
X, Y = blobs(24)
LINE = np.linspace(0, 3, 15)[:, None]
FOUR = dfm.svm([[0, 0], [-1, 1], [2, 0], [3, 2]], [-1, -1, 1, 1], C=math.inf)  # f = x_1 - 1


@pytest.fixture
def ax():
    return Figure().add_subplot()


def drawn(ax, start):
    (artist,) = (a for a in ax.get_children() if str(a.get_label()).startswith(start))
    return artist.get_xydata() if hasattr(artist, "get_xydata") else np.asarray(artist.get_offsets())


def svm():
    return dfm.svm(X, np.where(Y > 0, LABEL, "$\\broken{$"), feature_names=[LABEL, "_z"])


PLOTS = {
    "boundary": lambda: dfm.solve(svm()),
    "conjugates": lambda: [losses.Huber(), losses.Poisson()],
    "convergence": lambda: dfm.solve(svm(), record=True),
    "data": svm,
    "fit": lambda: dfm.solve(dfm.Problem(LINE, np.sin(LINE[:, 0]), losses.EpsilonInsensitive())),
    "gaps": lambda: dfm.compare(svm(), "CLARABEL"),
    "gram": svm,
    "hulls": svm,
    "kkt": lambda: dfm.solve(svm()),
    "leave_one_out": lambda: dfm.path(svm(), C=[1, 0.1]),
    "losses": losses.Hinge,
    "path": lambda: dfm.path(svm(), C=[1, 0.1]),
    "probability": lambda: dfm.solve(dfm.logistic(X, np.where(Y > 0, LABEL, "0"))),
    "spectrum": svm,
    "support": lambda: dfm.exact_path(svm()),
}


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"explorer", "sensitivity"}))
def test_every_plot_is_labelled_and_returns_its_axes(name, ax):
    assert getattr(plot, name)(PLOTS[name](), ax=ax) is ax
    ax.figure.draw_without_rendering()  # fails if the broken label is read as mathematics
    assert all([ax.get_xlabel(), ax.get_ylabel(), ax.get_legend() or ax.images[0].colorbar])
    with pytest.raises(dfm.InputError, match="is a str"):
        getattr(plot, name)("svm", ax=ax)


def test_labels_show_as_typed(ax):
    plot.boundary(dfm.solve(svm()), ax)
    texts = [t for t in (ax.xaxis.label, *ax.get_legend().get_texts()) if t.get_text().startswith(LABEL)]
    assert [text.get_parse_math() for text in texts] == [False, False]


def test_the_boundary_and_margins_lie_where_the_hand_solution_puts_them(ax):
    plot.boundary(dfm.solve(FOUR), ax)
    contours = [c for c in ax.collections if getattr(c, "filled", None) is False]
    for level, line in ((v, p) for c in contours for v, p in zip(c.levels, c.get_paths(), strict=True)):
        assert line.vertices[:, 0] == pytest.approx(level + 1, abs=1e-6)
    assert [list(c.levels) for c in contours] == [[0], [-1, 1]]
    marks = {c.get_gid(): c for c in ax.collections}
    assert marks["margin"].get_offsets().tolist() == [[0, 0], [2, 0]]
    assert marks["margin"].get_sizes().min() > marks["outside"].get_sizes().max()


@pytest.mark.parametrize("answer", [{"w": [2, 0], "w0": -3}, {"alpha": [1, 0, 1, 0], "w0": -3}])
def test_a_given_answer_is_drawn_where_it_lies(answer, ax):
    plot.boundary(dfm.solve(FOUR), ax, answer=answer, labels=True)
    lines = {c.get_gid(): c.get_paths() for c in ax.collections}
    for line, x in zip([*lines["given boundary"], *lines["given margins"]], (1.5, 1, 2), strict=True):
        assert line.vertices[:, 0] == pytest.approx(x)
    given = "\ngiven 1" * ("alpha" in answer)
    half = f"\N{GREEK SMALL LETTER ALPHA} = 0.5{given}"
    assert [text.get_text() for text in ax.texts] == [f"0: {half}", "1", f"2: {half}", "3"]


@pytest.mark.parametrize(
    "options", [{"answer": [1, 0]}, {"answer": {"b": 1}}, {"answer": {"w": [np.nan, 0]}}, {"labels": "all"}]
)
def test_a_bad_answer_or_label_is_refused(options, ax):
    with pytest.raises(dfm.InputError):
        plot.boundary(dfm.solve(FOUR), ax, **options)


def test_an_edited_solution_draws_its_own_boundary(ax):
    form = dfm.primal(FOUR)
    plot.boundary(form.edit(form.at([[0.5, 0]]) >= 0).solve(), ax)
    line = next(c for c in ax.collections if getattr(c, "filled", None) is False).get_paths()[0].vertices
    assert line[np.argmin(np.abs(line[:, 1])), 0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "problem",
    [
        dfm.svm(*blobs(30, 5), C=3),
        dfm.svm(X, Y, sample_weight=np.arange(24) % 3),
        dfm.svm(X, Y, kernels.RBF(), C=math.inf),
        dfm.logistic(X, Y, lam=0.3),
        dfm.ridge(X, Y + X[:, 0], lam=2),
        dfm.Problem(X, X[:, 0] ** 2, losses.Quantile(0.8)),
        dfm.Problem(X, np.arange(24) % 4, losses.Poisson()),
        dfm.svm(X, Y, penalty="l1"),
    ],
    ids=str,
)
def test_optimal_rows_lie_on_the_kkt_curve(problem, ax):
    plot.kkt(dfm.solve(problem), ax)
    curve, rows = drawn(ax, "what KKT"), drawn(ax, "rows")
    between = np.linspace(curve[:-1], curve[1:], 400 if len(curve) < 9 else 2).reshape(-1, 2)
    jump = np.argmax(np.abs(np.diff(curve[:, 1])))
    between = np.vstack([between, np.linspace(curve[jump], curve[jump + 1], 400)])
    distance = np.abs((rows[:, None] - between) / np.ptp(curve, axis=0)).max(axis=2).min(axis=1)
    assert len(rows) == np.count_nonzero(problem.costs)
    assert distance.max() < 0.005


def test_violators_are_marked_in_an_outside_answer(ax):
    # w = (1, 0) is right, but rows 1 and 3 lie beyond the margin and should have no weight.
    plot.kkt(dfm.verify(FOUR, alpha=[0.5, 0.1, 0.5, 0.1], w=[1, 0], w0=-1), ax)
    assert drawn(ax, "violators") == pytest.approx(np.array([[2, 0.1], [2, 0.1]]))
    assert [text.get_text() for text in ax.texts] == ["1, 3"]


def test_violators_in_a_class_pair_keep_their_numbers_in_the_whole_data(ax):
    from sklearn.datasets import load_iris
    from sklearn.svm import SVC

    data = load_iris(return_X_y=True)
    certificate = dfm.audit(SVC(tol=0.9).fit(*data), *data).parts[1, 2]
    numbers = {int(i) for text in plot.kkt(certificate, ax).texts for i in text.get_text().split(", ")}
    assert numbers == {row.index for row in certificate.worst(5)}


def test_hulls_show_the_nearest_points_or_the_witness(ax):
    assert drawn(plot.hulls(FOUR, ax), "nearest") == pytest.approx(np.array([[0, 0], [2, 0]]))
    crossed = dfm.svm([[0, 0], [2, 2], [0, 2], [2, 0]], [0, 0, 1, 1])
    assert drawn(plot.hulls(crossed, ax), "witness") == pytest.approx(np.ones((1, 2)))


def test_the_gap_between_hulls_is_true_to_scale_in_feature_space(ax):
    problem = dfm.svm(X, Y, kernels.RBF(), C=math.inf)
    ends = drawn(plot.hulls(problem, ax), "nearest")
    assert np.linalg.norm(ends[1] - ends[0]) == pytest.approx(2 * dfm.solve(problem).margin)


def test_the_spectrum_shows_what_projection_removes(ax):
    problem = dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed())
    plot.spectrum(problem, ax)
    assert [*drawn(ax, "before")[:, 1], *drawn(ax, "after")[:, 1]] == pytest.approx([3, -1, 3, 0])
    assert np.ravel(plot.gram(problem, ax, projected=True).images[0].get_array()).tolist() == pytest.approx(
        [1.5] * 4
    )


def test_the_bounds_enclose_the_optimum_and_close(ax):
    solution = dfm.solve(dfm.logistic(X, Y), record=True)
    primal, dual = (
        drawn(plot.convergence(solution, Figure().add_subplot()), s)[:, 1] for s in ("primal", "dual")
    )
    assert dual.max() <= primal.min()
    assert primal[-1] - dual[-1] < 1e-6 * (primal[0] - dual[0])


def test_leave_one_out_is_drawn_in_order_of_strength(ax):
    results = [dfm.leave_one_out(dfm.ridge(X, Y, lam=lam)) for lam in (10, 0.1)]
    expected = [[0.1, results[1].error], [10, results[0].error]]
    assert drawn(plot.leave_one_out(results, ax), "leave") == pytest.approx(np.array(expected))


def test_the_exact_path_counts_what_a_solve_counts(ax):
    counts, edges, _ = plot.support(dfm.exact_path(svm()), ax).patches[0].get_data()
    for k in (0, len(counts) // 2, len(counts) - 1):
        assert counts[k] == len(dfm.solve(svm().replace(C=(edges[k] + edges[k + 1]) / 2)).support)


@pytest.mark.parametrize(
    ("draw", "problem", "remedy"),
    [
        (plot.boundary, dfm.svm(*blobs(8, 3)), "plot.kkt"),
        (plot.boundary, dfm.svm(np.eye(2), [0, 1], kernels.Precomputed()), "plot.kkt"),
        (plot.boundary, dfm.ridge(X, Y), "plot.fit"),
        (plot.probability, FOUR, "logistic"),
        (plot.convergence, FOUR, "record=True"),
    ],
)
def test_what_cannot_be_drawn_says_what_can(draw, problem, remedy):
    with pytest.raises(dfm.InputError, match=remedy):
        draw(dfm.solve(problem))


def test_the_explorer_solves_what_its_controls_say():
    pytest.importorskip("ipywidgets")
    explorer = plot.explorer(X, Y, C=1)
    explorer.controls["C"].value, explorer.controls["width"].value = 10, 0.5
    assert explorer.solution.objective == pytest.approx(
        dfm.solve(dfm.svm(X, Y, kernels.RBF(2), 10)).objective
    )
    explorer.controls["kernel"].value = "sigmoid"
    assert explorer.solution.certificate.projected
