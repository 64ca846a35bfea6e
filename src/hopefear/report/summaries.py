"""What `tune`, `train` and `force` print."""

from collections.abc import Collection
from heapq import nlargest
from typing import TYPE_CHECKING

from hopefear.errors import counted, printable
from hopefear.report.terminal import edits, ratio, score_line, table

if TYPE_CHECKING:
    from hopefear.search.forced import Forced, Reachability
    from hopefear.training.results import Testing, Training
    from hopefear.tuning.results import Tuning

_WEIGHTS_SHOWN = 40


def tuning_summary(tuning: "Tuning") -> str:
    digits = tuning.tuned.digits
    rows = [(name, x.rounded, ratio(x), edits(x)) for name, x in tuning.scores.items()]
    rows[1:1] = [(kind, f"{score:.{digits}f}", "", name) for kind, name, score in tuning.rivals]
    rows.insert(0, ("", tuning.tuned.metric, "length ratio", ""))
    scores = table(rows, "<>><")
    if tuning.pool.ranks:
        notes = {"start": tuning.start_name.removeprefix("the start")}
        scores = table([(x, score, notes.get(x, more)) for x, score, _, more in rows], "<><")
    parts = [
        f"{setting_of(tuning)}\n{tuning.tuned.signature}",
        scores,
        tuning.verdict,
        _weights_table(tuning),
    ]
    return "\n\n".join(parts)


def setting_of(tuning: "Tuning") -> str:
    sentences = counted(tuning.pool.sentences, tuning.pool.nouns[0])
    if tuning.groups and tuning.groups.by:
        by = printable(" and ".join(tuning.groups.by))
        sentences += f" in {counted(tuning.groups.size, 'group')} by {by}"
    candidates = counted(len(tuning.pool.features), tuning.pool.nouns[1])
    if dropped := tuning.problem.duplicates:
        candidates += f" ({counted(dropped, 'duplicate')} dropped)"
    method = f"method {tuning.method}" if tuning.method else "not tuned"
    return f"{sentences}, {candidates}; {method}"


def _weights_table(tuning: "Tuning") -> str:
    shown: Collection[tuple[str, float]] = tuning.weights.items()
    if len(shown) > _WEIGHTS_SHOWN:
        shown = nlargest(_WEIGHTS_SHOWN, shown, key=lambda item: abs(item[1]))
    costs = {name: f"{cost:.{tuning.tuned.digits}f}" for name, cost in tuning.drop_costs.items()}
    rows = [
        (name, f"{weight: .6g}", costs.get(name, ""), tuning.untuned.get(name, ""))
        for name, weight in shown
    ]
    rest = len(tuning.weights) - len(shown)
    more = f"\nand {counted(rest, 'smaller weight')}" if rest else ""
    return table([("feature", " weight", "cost of dropping", ""), *rows], "<<><") + more


def training_summary(training: "Training") -> str:
    parts = [tuning_summary(training.tuning)] if training.tuning else []
    if training.second_pass:
        parts.append(f"second pass: {tuning_summary(training.second_pass)}")
    parts += [_test_summary(training.test)] if training.test else []
    made = f"{training.model} is trained on {counted(training.pairs, 'pair')}"
    return "\n\n".join([*parts, made + ("." if training.tuning else ", and not tuned.")])


def _test_summary(test: "Testing") -> str:
    if test.words:
        kinds = ((name, x) for name, x in vars(test.words).items() if x)
        rows = [
            (name, f"{x.words:,}", f"{x.wrong:.2f}", f"{x.symbol_errors:.2f}") for name, x in kinds
        ]
        by_kind = table([("", "words", "% wrong", "symbol error rate"), *rows], "<>>>")
        return f"test: {score_line(test.score)}\n\n{by_kind}"
    lines, count = [f"test: {score_line(test.score)}"], len(test.translations)
    if test.repeats:
        lines.append(f"training repeats {test.repeats:,} of the {counted(count, 'test pair')}")
    if unseen := test.unseen:
        lines[-1] += f"; on the other {count - test.repeats:,}: {unseen.metric} {unseen.rounded}"
    return "\n".join([*lines, f"unknown words: {test.unknown_rate:.1f}% of the source"])


def reachability_table(reachability: "Reachability") -> str:
    rows = [["source words", "pairs", "reachable", "their words", "with prefixes"]]
    for name, band in (reachability.by_length() | {"all": reachability.shares()}).items():
        pairs, *shares = band.values()
        rows.append([name, f"{pairs:,}", *(f"{share:.1f}%" for share in shares)])
    return table(rows, "<>>>>")


def forced_lines(forced: "Forced") -> str:
    """Tab-separated values, with a row for each pair."""
    columns = forced.numbers, forced.whole, forced.covered, forced.words, forced.scores
    return "line\treachable\tcovered\twords\tscore\n" + "".join(
        f"{line}\t{'yes' if whole else 'no'}\t{covered}\t{words}\t{f'{score:.4f}' * whole}\n"
        for line, whole, covered, words, score in zip(*(each.tolist() for each in columns))
    )
