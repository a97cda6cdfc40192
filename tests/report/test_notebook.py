import io
import zipfile

import numpy as np
import pytest
from matplotlib.figure import Figure

from privclust import Guarantee, Ledger, PrivateKMeans
from privclust.errors import ParameterError
from privclust.report.segments import segments_page

CENTRES = [[10, 70], [60, 20]]


def test_a_release_shows_its_figures_and_its_guarantee(release_of):
    view = release_of(CENTRES, names=["<i>age", "bmi"])._repr_html_()
    for text in ("&lt;i&gt;age", "9.0 to 11.0", "ε = 1", "It discloses that."):
        assert text in view
    assert "<i>" not in view
    assert "NOT PRIVATE" not in view


def test_what_is_not_private_says_so(release_of):
    release = release_of(CENTRES, guarantee=Guarantee(kind="none"))
    assert "NOT PRIVATE" in release._repr_html_()
    assert "NOT PRIVATE" in release.guarantee._repr_html_()
    assert "NOT PRIVATE" in release.plot_profiles().get_supxlabel()
    assert "NOT PRIVATE" in release.plot_map().axes[0].get_title("left")


def test_an_account_shows_its_runs(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", epsilon=3, delta=1e-6)
    PrivateKMeans(1, epsilon=0.75, bounds=(0, 1), ledger=ledger).publish(np.zeros((5000, 1)))
    view = ledger.account()._repr_html_()
    for text in ("Run 1", "<td>0.75</td>", "<td>2.25</td>", "3 more runs"):
        assert text in view


def test_the_profiles_are_the_intervals(release_of):
    first, second = release_of(CENTRES, margin=2).plot_profiles(["c1", "c0"]).axes
    assert (first.get_title(), second.get_title()) == ("c1", "c0")
    assert [list(line.get_xdata()) for line in first.lines] == [[68, 72], [70], [18, 22], [20]]


def test_a_blank_is_not_drawn_and_an_open_figure_has_no_dot(release_of):
    (panel,) = release_of([[10], [np.nan]], sides=(1, np.inf)).plot_profiles().axes
    assert [(line.get_marker(), *line.get_xdata()) for line in panel.lines] == [(">", 9)]


def test_an_unknown_column_is_refused(release_of):
    with pytest.raises(ParameterError, match=r"'height'.*'c0'"):
        release_of(CENTRES).plot_profiles(["height"])


def test_the_map_puts_each_number_on_its_segment(release_of):
    ax = (figure := Figure()).subplots()
    assert release_of(CENTRES, numbers=[3, 41]).plot_map(ax) is figure
    pins = {text.get_text(): text.get_position() for text in ax.texts}
    assert pins == {"3": pytest.approx(CENTRES[0]), "41": pytest.approx(CENTRES[1])}


def test_names_are_no_formulas_in_a_plot(release_of):
    release = release_of(CENTRES, names=[r"$\oops$", "b"]).rename([r"$\bad$", "_hidden"])
    for figure in (release.plot_profiles(), release.plot_map()):
        assert figure._repr_png_().startswith(b"\x89PNG")
        figure.savefig(io.BytesIO(), format="pdf")


def test_the_report_and_the_workbook_are_saved(release_of, tmp_path):
    release = release_of(CENTRES)
    release.save_report(tmp_path / "report.html")
    release.save_workbook(tmp_path / "book.xlsx")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == segments_page(release)
    assert b"9.0 to 11.0" in zipfile.ZipFile(tmp_path / "book.xlsx").read("xl/sharedStrings.xml")
