import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hopefear import InputError
from hopefear.files.segments import split_key
from hopefear.lists.readers.archives import read_espnet, read_kaldi
from hopefear.lists.readers.keyed import Archive
from hopefear.lists.reading import ReaderOptions

LINES = st.lists(st.text(" \t\x1c\x85\xa0\u2003\u3000\u3001a-1é語𝒜", max_size=8), max_size=5)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(LINES, max_size=3))
def test_lines_are_split_as_python_splits_them(tmp_path_factory, files):
    paths = [tmp_path_factory.getbasetemp() / f"keyed{at}" for at in range(len(files))]
    for path, lines in zip(paths, files):
        path.write_text("".join(line + "\n" for line in lines), "utf-8")
    expected = [
        (file, number, *split_key(line))
        for file, lines in enumerate(files)
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]
    archive = Archive.read(paths)
    assert list(zip(archive.files, archive.lines, archive.keys, archive.values)) == expected


@pytest.mark.parametrize(
    ("texts", "costs", "message"),
    [
        ("u-1 a\n\nu-1 b\n", "u-1 1\n", r"text, line 3: u-1 is on line 1 of .*text too"),
        ("u-1 a\n", "u-1 1\nu-2 2\n", r"text has no line for u-2 of .*cost$"),
        ("u-1 a\nu-2 b\n", "u-1 1\n", r"cost has no line for u-2 of .*--missing worst"),
        ("u-1 a\nu-2 b\n", "u-2 1\nu-1 x\n", r"cost, line 2: cost is .x., which is not a number"),
        ("u-1 a\n12 b\n", "u-1 1\n12 2\n", r"text, line 2: expected a key"),
        ("u-1 a\nu- b\n", "u-1 1\nu- 2\n", r"text, line 2: expected a key"),
    ],
)
def test_errors_name_their_place(texts, costs, message, tmp_path):
    (tmp_path / "text").write_text(texts)
    (tmp_path / "cost").write_text(costs)
    with pytest.raises(InputError, match=message):
        read_kaldi(tmp_path, ReaderOptions())


def test_empty_files_are_no_output(tmp_path):
    (tmp_path / "1best_recog").mkdir()
    for name in ("text", "score"):
        (tmp_path / "1best_recog" / name).touch()
    with pytest.raises(InputError, match="no ESPnet output"):
        read_espnet(tmp_path, ReaderOptions())
