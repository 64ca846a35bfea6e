import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure

import hopefear

HOSTILE = "</td><script>alert(1)</script> {{ 7*7 }} $\\frac$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_whole_offline_and_keeps_text_as_text(tmp_path):
    lists = hopefear.generate_lists(sentences=30, size=8, seed=0)
    candidates = {
        f"<i>{at}": [f"{x} {HOSTILE}" for x in own] for at, own in enumerate(lists.candidates)
    }
    features = {f"<b>$\\x$中{name}": values for name, values in lists.features.items()}
    tuning = hopefear.tune(
        candidates, lists.references, features=features, report=tmp_path / "r.html"
    )
    page = Page(tmp_path / "r.html")
    assert not page.tags & {"script", "i"}
    assert HOSTILE in page.text
    assert tuning.verdict in page.text
    assert all(score.rounded in page.text for score in tuning.scores.values())
    assert len(page.addresses) == 9
    pictures = [
        base64.b64decode(x.removeprefix("data:image/svg+xml;base64,")) for x in page.addresses
    ]
    assert "<b>$\\x$中length" in ElementTree.fromstring(pictures[0]).itertext()


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
@pytest.mark.parametrize("features", [[[[1.0]]], [[[1.0, 2], [1, 3]]]])
def test_the_smallest_pools_get_a_page(tmp_path, features):
    pool = hopefear.Pool.from_arrays(features, np.array(features)[..., -1])
    hopefear.tune(pool, method="mira", report=tmp_path / "r.html")
    assert "oracle" in Page(tmp_path / "r.html").text


def test_plots_draw_what_the_pool_holds():
    pool = hopefear.Pool.from_arrays({"a": [[0, -1, -3]], "b": [[0, 4, 2]]}, [[1, 5, 0]])
    ax = hopefear.plot_candidates(pool, {"a": 1}, 0, ax=Figure().subplots())
    marks = {each.get_label(): each.get_offsets().tolist() for each in ax.collections}
    assert (marks["chosen"], marks["hope"]) == ([[0, 1]], [[-1, 5]])
    ax = hopefear.plot_line(pool, {"a": 1}, "b", ax=Figure().subplots())
    assert ax.patches[0].get_data().values.tolist() == [1, 5]


def test_the_notebook_runs():
    notebook = nbformat.read(Path(__file__).parents[2] / "docs" / "learners.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 5
