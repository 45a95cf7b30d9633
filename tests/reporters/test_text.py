"""The terminal, Markdown and LaTeX."""

import math
import re
import shutil
import subprocess

import attrs
import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import evalregistry as er
from evalregistry.reporters import terminal
from evalregistry.reporters.sections.document import grids
from evalregistry.reporters.style import Style, printable


def words(text):
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    ("value", "limits", "style", "shown"),
    [
        (0.82222, (0, 1), Style(), "0.8222"),
        (0.82222, (0, 1), Style(percent=True), "82.22"),
        (-0.82222, (-1, 1), Style(1, True), "-82.2"),
        (0.82222, (0, math.inf), Style(percent=True), "0.8222"),
        (0.001, (0, 1), Style(2), "0.00"),
        (-0.001, (-1, 1), Style(2), "0.00"),
        (1.234e-6, (0, 1), Style(), "1.234e-06"),
        (0.0001234, (0, math.inf), Style(), "1.234e-04"),
        (0.001, (0, math.inf), Style(2), "1.0e-03"),
        (3.21e17, (0, math.inf), Style(), "3.210e+17"),
        (0.0, (0, math.inf), Style(), "0.0000"),
        (math.inf, (0, math.inf), Style(), "inf"),
        (math.nan, (0, 1), Style(), "undefined"),
    ],
)
def test_numbers_stay_readable(compared, value, limits, style, shown):
    assert style.number(value, attrs.evolve(compared.results[0], range=limits)) == shown


def test_percent_is_only_for_ratios(compared):
    header, _, old, new, *_ = words(compared.render(percent=True, digits=1))
    assert header == ["system", "accuracy", "(%)", "↑", "mae", "↓", "mean_error"]
    assert (old, new) == (["old", "50.0", "0.5", "0.0"], ["new", "90.0***", "0.1***", "0.0"])


def test_error_rates_are_percentages_too():
    result = er.evaluate(["wer", "ter"], target=["a b c d"], prediction=["a b c x"])
    assert result.render("markdown", percent=True).count("25.00") == 2
    saved = er.evaluate(["mape", "mae"], target=[1], prediction=[3]).to_json()
    shown = er.Result.from_json(saved).render("csv", percent=True)
    assert "mape (%),,,200.0," in shown
    assert "mae,,,2.0," in shown


def test_a_matrix_is_pivoted():
    result = er.evaluate("confusion_matrix", target=[*"aaabc"], prediction=[*"abbbd"])
    assert words(repr(result))[1] == ["target", "\\", "prediction", *"abcd"]
    assert words(repr(result))[3:7] == [[*"a1200"], [*"b0100"], [*"c0001"], [*"d0000"]]


def test_every_part_of_a_result_shows(single, compared):
    shown = repr(single)
    for part in ["95% interval", "By size", "Across fold", "Details of best_threshold", "FAILED"]:
        assert part in shown
    assert "15 of 545 points" in shown and len(single["roc_curve"]) == 545
    assert "16/24/0" in repr(compared)


def test_an_undefined_value_has_its_reason_and_notes_are_said_once():
    result = er.evaluate(["mape", "mae"], target=[0, 1, None], prediction=[1, 1, 1], missing="drop")
    assert f"mape undefined: {result.get('mape').undefined}" in repr(result)
    assert repr(result).count("note: ") == 1 and "note: mape, mae: " in repr(result)


@pytest.mark.parametrize("width", [50, 80])
def test_a_narrow_window_loses_no_number(single, width):
    def numbers(width):
        lines = [terminal.plain(line) for line in terminal.laid_out(grids(single, Style()), width)]
        assert max(map(cell_len, lines)) <= width
        return sorted(re.findall(r"\d\.\d{4}", "\n".join(lines)))

    assert numbers(width) == numbers(500)


def test_wide_letters_line_up():
    result = er.evaluate("mae", target=[1, 2], prediction=[1, 1], by={"동물": ["고양이", "dog"]})
    assert len({cell_len(line) for line in repr(result).splitlines()[-4:]}) == 1


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_thousands_of_slices_and_classes_stay_a_page(format):
    target = np.arange(6000) // 2
    prediction = np.where(target == 2345, 0, target)
    sliced = er.evaluate("accuracy", target=target, prediction=prediction, by=target).render(format)
    assert len(sliced) < 200_000 and "100 of 3,000 slices" in sliced and "2345" in sliced
    tables = er.evaluate(["confusion_matrix", "class_report"], target=target, prediction=prediction)
    assert len(shown := tables.render(format)) < 400_000 and "20 of 3,000 labels" in shown


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html", "svg"])
def test_no_control_character_gets_through(awkward, format):
    assert not re.search("[\x1b\u202e]", awkward.render(format))


def test_markdown_marks_the_best_and_the_significant(compared):
    _, _, old, new, _, footnote, *_ = compared.render("markdown", digits=1).splitlines()
    assert old.replace(" ", "") == "|old|0.5|0.5|0.0|"
    assert new.replace(" ", "") == r"|new|**0.9**\*\*\*|**0.1**\*\*\*|0.0|"
    assert footnote.endswith(r"\*\*\* p < 0.001.")


def test_markdown_renders_labels_as_text(awkward, labels):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(awkward.render("markdown"))
    inline = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type for children in inline for child in children}
    assert kinds == {"text", "strong_open", "strong_close"}
    texts = {"".join(child.content for child in children) for children in inline}
    assert texts >= set(map(printable, labels))


def test_latex_marks_the_best_and_escapes_labels(compared, awkward):
    assert r"\textbf{0.9000}$^{***}$" in compared.render("latex")
    shown = awkward.render("latex")
    assert r"\$5-\$10" in shown and r"\_고양이\_" in shown and "{[}a{]}(b) {*}c{*}" in shown
    assert r"\&amp; 50\% \#1 \{x\}\textasciitilde{}\textasciicircum{}" in shown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(awkward, compared, tmp_path):
    tables = (awkward.render("latex") + compared.render("latex")).replace("고양이", "cat")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + f"\n{tables}"
    (tmp_path / "page.tex").write_text(page + r"\end{document}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_curve_that_a_slice_lacks_is_no_column_of_the_slices():
    roles = {"target": [0, 1, 1, 1], "score": [0.1, 0.9, 0.4, 0.8], "by": {"g": [*"aabb"]}}
    text = er.evaluate(["accuracy", "roc_curve"], **roles).render("table")
    assert ["g", "n", "accuracy", "↑"] in words(text)
    assert "roc_curve (g=b) undefined" in text


def test_a_table_beside_percentages_keeps_their_precision():
    result = er.evaluate("class_report", target=[0, 0, 0, 1], prediction=[0, 0, 1, 1])
    assert "0.667" in result.render("table", percent=True, digits=1)


def test_a_note_that_many_slices_have_with_other_numbers_is_said_once():
    def row(count, **slice):
        base = er.evaluate("mae", target=[1], prediction=[1]).results[0]
        return attrs.evolve(base, notes=[f"ties: {count}"], slice=slice)

    few = er.Result([row(10), row(1, g=1), row(9, g=2)])
    assert repr(few).count("note: ") == 3
    many = er.Result([row(10), *(row(count, g=count) for count in range(5))])
    assert repr(many).count("note: ") == 1
    assert "ties: 10 (with other numbers in 5 slices" in repr(many)


def test_a_detail_that_one_system_lacks_is_blank_and_not_undefined():
    given = {"target": [1, 1, 0, 0], "roles": {"group": list("abab")}}
    systems = {"old": [1, 0, 1, 0], "new": [0, 1, 0, 1]}
    shown = str(er.compare("demographic_parity_difference", **given, systems=systems))
    assert "Details of" in shown
    assert "undefined" not in shown


def test_a_long_list_of_details_is_cut_short_beside_the_value():
    result = er.evaluate("mae", target=np.zeros((2, 48)), prediction=np.ones((2, 48)))
    assert "9 1, and 38 more in JSON and CSV output" in result.render("markdown")
    assert len(result.results[0].details) == 48
