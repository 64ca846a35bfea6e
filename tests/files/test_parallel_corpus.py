import logging

import numpy as np
import pytest
from samples import pairs_of

from hopefear.errors import InputError, InputWarning
from hopefear.files.output import writing
from hopefear.files.parallel_corpus import read_parallel
from hopefear.files.screening import merge_ranges, same_pairs, usable_pairs
from hopefear.text.store import Texts


def blank(lines):
    return read_parallel([""] * lines)


def test_files_lists_and_one_file_agree(write):
    expected = [("das haus", "the house"), ("", "lost"), ("haus", "house")]
    sources, targets = zip(*expected)
    glued = write("both", "das haus ||| the house", "||| lost", "haus||| house\r")
    assert pairs_of(read_parallel(glued)) == expected
    assert pairs_of(read_parallel(sources, targets)) == expected
    assert pairs_of(read_parallel(write("de", *sources, ""), write("en", *targets))) == expected


def test_only_a_line_feed_ends_a_line(write):
    assert len(read_parallel(write("de", "a\rb", "c\u2028d"), write("en", "x", "y"))) == 2


@pytest.mark.parametrize(("source", "target"), [("two", "three"), ("three", "two")])
def test_unequal_lengths_are_refused_with_both_counts(write, source, target):
    write("two", "a", "b")
    write("three", "a", "b", "c")
    with pytest.raises(InputError, match=r"(?=.*two has 2 lines)(?=.*three has 3 lines)"):
        read_parallel(source, target)


@pytest.mark.parametrize("line", ["no separator", "a ||| b ||| c"])
def test_a_line_without_two_sides_is_named(write, line):
    with pytest.raises(InputError, match="both, line 3"):
        read_parallel(write("both", "a ||| b", "", line))


def test_items_must_be_strings():
    with pytest.raises(InputError, match="the target must be strings, but item 1 is list"):
        read_parallel(["a", "b"], ["x", ["y"]])


def test_ranges_merge_both_sides_and_keep_line_numbers():
    corpus = read_parallel(
        ["a b c", "<range>", "<range>\r", "d", "e", "f", "<range>"],
        ["A", "B", "C", "D E", "<range>", "F", "<range>"],
    )
    none = ("", "")
    expected = [("a b c", "A B C"), none, none, ("d e", "D E"), none, ("f", "F"), none]
    assert pairs_of(merge_ranges(corpus)) == expected


def test_empty_and_long_pairs_are_skipped_and_named(caplog):
    caplog.set_level(logging.INFO)
    with pytest.warns(InputWarning, match=r"1 pair over the limit of 100 tokens \(line 3\)"):
        usable = usable_pairs(np.array([1, 0, 5000, 100]), np.array([1, 2, 3, 4]), 100, blank(4))
    assert usable.tolist() == [True, False, False, True]
    assert "1 pair with an empty side (line 2)" in caplog.text


@pytest.mark.parametrize("lengths", [[], [0, 101]])
def test_no_usable_pair_is_an_error(lengths):
    with pytest.raises(InputError, match="corpus: no usable sentence pairs"):
        usable_pairs(np.array(lengths, int), np.array(lengths, int), 100, blank(len(lengths)))


def test_leaks_need_the_source_and_one_of_its_references():
    training = read_parallel(["a  b|||x", "a b|||y", "a b|||z", "a|||b x", "", "c|||x"])
    source, references = ["a b", "c", ""], [["x", "w", ""], ["y", "v", ""]]
    usable = np.array([True, True, True, True, False, True])
    leaked, found = same_pairs(training, usable, Texts.of(source), list(map(Texts.of, references)))
    assert found.tolist() == [True, False, False]
    assert leaked.tolist() == [True, True, False, False, False, False]


def test_an_interrupted_stream_leaves_the_old_file(tmp_path):
    def interrupted():
        with writing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
