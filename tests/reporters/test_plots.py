import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import evalregistry as er
from evalregistry.reporters.plots import drawing, planning
from evalregistry.reporters.style import Style


@pytest.fixture
def ax():
    return Figure().subplots()


def texts(artists):
    return [each.get_text() for each in artists]


@pytest.mark.parametrize(
    ("metric", "x", "y"),
    [
        ("roc_curve", "fpr", "tpr"),
        ("pr_curve", "recall", "precision"),
        ("threshold_curve", "threshold", "f1"),
        ("calibration_curve", "predicted", "observed"),
    ],
)
def test_a_curve_is_drawn_from_its_table(single, ax, metric, x, y):
    assert single.plot(metric, ax, slice={}) is ax
    np.testing.assert_array_equal(ax.lines[-1].get_xydata(), single[metric][x, y].to_numpy())


def test_slices_lie_over_the_whole_curve(single, ax):
    legend = texts(single.plot("roc_curve", ax).get_legend().get_texts())
    assert legend[:4] == ["all", "size=large", "size=medium", "size=small"]


def test_a_long_curve_is_thinned_without_changing_its_shape(ax):
    random = np.random.default_rng(0)
    target = random.integers(0, 2, 100_000)
    score = 3 * target + random.normal(size=len(target))
    result = er.evaluate(["roc_curve", "roc_auc"], target=target, score=score)
    x, y = result.plot("roc_curve", ax).lines[-1].get_data()
    assert len(x) <= 600 < len(result["roc_curve"])
    assert np.trapezoid(y, x) == pytest.approx(result["roc_auc"], abs=1e-4)


def test_a_matrix_has_the_target_down_and_the_prediction_across(ax):
    er.evaluate("confusion_matrix", target=[*"aaab"], prediction=[*"abbb"]).plot(
        "confusion_matrix", ax
    )
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("target", "prediction") and ax.yaxis_inverted()
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0.5, 0.5): "1", (1.5, 0.5): "2", (0.5, 1.5): "0", (1.5, 1.5): "1"}


def test_slices_are_drawn_with_their_intervals(single, ax):
    single.plot("f1", ax)
    row = single.get("f1", slice={"size": "large"})
    assert texts(ax.get_yticklabels())[1] == "size=large (n=174)"
    assert ax.lines[-1].get_xdata()[1] == row.value
    assert list(ax.collections[0].get_segments()[1][:, 0]) == [row.interval.low, row.interval.high]


def test_a_comparison_is_drawn_as_differences(compared, ax):
    assert compared.plot("accuracy", ax).lines[-1].get_xdata() == pytest.approx([0.4])


def test_what_cannot_be_drawn_is_explained(single, awkward, ax):
    for result, metric, words in [
        (single, "class_report", "no chart"),
        (single, "roc_curv", "roc_curve"),
        (awkward, "confusion_matrix", "Pick a system"),
    ]:
        with pytest.raises(er.UsageError, match=words):
            result.plot(metric, ax)


def test_a_third_partys_chart_is_drawn_or_else_listed(ax):
    @er.metric(higher_is_better=None, chart=er.Chart("line", "rank", ("error",)))
    def errors(target, prediction, *, name: str = "error"):
        return {"rank": np.arange(len(target)), name: np.sort(target - prediction)}

    roles = {"target": [3, 1], "prediction": [0, 0]}
    assert list(er.evaluate(errors, **roles).plot("errors", ax).lines[0].get_ydata()) == [1, 3]
    assert "other" in er.evaluate(errors, options={"name": "other"}, **roles).render("html")


def test_a_table_of_points_is_drawn_saved_and_listed_whole(ax):
    @er.metric(higher_is_better=None, chart=er.Chart("points", "name", ("value", "low", "high")))
    def board(target):
        names = [f"n{number}" for number in target]
        return {"name": names, "value": target, "low": target - 1, "high": target + 2}

    result = er.evaluate(board, target=np.arange(40))
    result.plot("board", ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == [f"n{n}" for n in range(30)]
    assert ax.collections[0].get_segments()[3].tolist() == [[2, 3], [5, 3]]
    assert "first 30 of 40" in result.render("svg")
    assert all(f"n{number}" in result.render("markdown") for number in range(40))
    assert er.Result.from_json(result.render("json")).results[0].chart.kind == "points"


def test_svg_is_valid_and_keeps_labels_as_text(awkward, labels):
    shown = {*ElementTree.fromstring(awkward.render("svg")).itertext()}
    assert shown >= set(labels[1:7])
    assert awkward.render("svg") == awkward.render("svg")


@pytest.mark.skipif(not drawing._cjk_fonts(), reason="needs a CJK font")
@pytest.mark.parametrize("name", ["plot.png", "plot.pdf"])
def test_korean_has_its_glyphs(awkward, tmp_path, name):
    with warnings.catch_warnings(action="error"):
        awkward.write(tmp_path / name)
    assert (tmp_path / name).stat().st_size > 10_000


def test_a_metric_that_is_undefined_in_every_slice_gets_no_plot():
    given = {"target": [1, 1, 0, 0], "prediction": [1, 0, 1, 0], "by": list("abab")}
    metrics = ["demographic_parity_difference", "recall"]
    result = er.evaluate(metrics, **given, roles={"group": given["by"]})
    assert [plot.title for plot in planning.plots(result, Style())] == ["recall ↑ by slice"]
