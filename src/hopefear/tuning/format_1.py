"""Checkpoints of format 1 hold a digest of how 0.1.0's classes of options printed."""

from collections import namedtuple
from typing import Any

from hopefear.options.declaring import declared

# By today's class: its name and fields then.
_CLASSES = {
    "Auto": "Auto folds repeats sentence_gain",
    "Mert": "Mert restarts restart_from directions smooth smooth_by sentence_gain",
    "Pro": "Pro sampling max_length_difference sentence_gain l2 iterations",
    "Mira": "Mira update step sentence_gain iterations",
    "Risk": "Risk alpha l2 sentence_gain iterations",
    "Perceptron": "Perceptron step sentence_gain iterations",
    "MaxEnt": "MaxEnt solver pseudo_references sentence_gain l2 iterations",
    "Request": "Request method learner init seed scoring objective limits workers",
    "Workers": "Workers threads progress",
    "Objective": "Objective gain loss group",
    "BoundOptions": "Limits fix bound sign",
    "LoopOptions": "Looping rounds nbest_size interpolation forests",
    "ScoringOptions": "Scoring metric tokenize lowercase strip_punctuation spaces missing keyed",
    "ReaderOptions": """Reading format id text fields ignore per_sentence missing features add
        scoring output""",
    "SearchOptions": """Search pop_limit beam table_limit phrase_limit distortion_limit span_limit
        monotone monotone_at_punctuation drop_unknown pass_through guess_unknown mbr""",
    "Recipe": """Recipe model tokenize features order max_phrase_length max_length classes
        drop_singletons samples monolingual lm alignment dictionary word_groups hold_out""",
    "AlignerOptions": """Aligning model1_passes diagonal_passes hmm_passes symmetrize threshold
        stem lowercase agreement null smoothing sparsity same_spelling jump_prior""",
    "MaxViolation": """MaxViolation update sparse budget epochs patience guard folds step
        dense_step adaptive minibatch retune""",
}
_RENAMED = {"word_groups": "word_group"}


def as_format_1(value: Any) -> object:
    """A stand-in that prints as the value did. An option that did not exist makes it differ."""
    if type(value) is tuple:
        return tuple(map(as_format_1, value))
    if type(value).__name__ not in _CLASSES:
        return value
    name, *fields = _CLASSES[type(value).__name__].split()
    names = [_RENAMED.get(each, each) for each in fields]
    options = declared(type(value))
    if any(getattr(value, x) != each.default for x, each in options.items() if x not in names):
        return value
    # Scoring had a `missing` of its own, which a loop never set.
    stand_in: Any = namedtuple(name, fields)  # type: ignore[misc]
    return stand_in(*(as_format_1(getattr(value, x, "error")) for x in names))
