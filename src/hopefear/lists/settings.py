"""What a weights file remembers about how its lists were read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hopefear.errors import InputError, listed
from hopefear.files.lines import is_path
from hopefear.lists.arrays import by_name
from hopefear.lists.categories import is_indicator
from hopefear.lists.derived import LOG_TOKENS, consensus_requests, name_of
from hopefear.lists.lists import NbestLists
from hopefear.lists.missing import absent_scores
from hopefear.lists.names import label_of
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.scaling import scalings_of
from hopefear.lists.weights import Weights, match_names
from hopefear.metrics.metric import pinned
from hopefear.options.declaring import Arguments, declared
from hopefear.options.scoring import ScoringOptions
from hopefear.text.store import Texts

_REMEMBERED: dict[str, Any] = {
    "id": str,
    "text": str,
    "fields": list,
    "ignore": list,
    "per_sentence": int,
    "missing": str,
    "add": list,
    "scoring": dict,
    "output": str,
    "zero_if_absent": list,
    "lm_text": list,
    "categorical": list,
    "normalize": list,
    "conventions": dict,
    "format": str,
    "has_ids": bool,
    "pretrained": dict,
}
_BY_SCRIPT = ("bleu", "cer")  # the metrics whose tokens depend on it
_NAME_LISTS = (
    "requires", "optional", "may_lack", "zero_if_absent", "lm_text", "categorical", "normalize",
    "add", "ignore",
)  # fmt: skip


def recalled_options(arguments: Arguments, weights: Weights | None) -> ReaderOptions:
    """The options given, and for the rest those that `weights` were tuned with."""
    stored = {} if weights is None else weights.settings
    recalled = {name: stored[name] for name in _REMEMBERED if name in stored}
    known = set(declared(ScoringOptions))
    lists = [stored.get(name, []) for name in _NAME_LISTS]
    if not (
        all(isinstance(value, _REMEMBERED[name]) for name, value in recalled.items())
        and all(isinstance(x, list) and all(isinstance(y, str) for y in x) for x in lists)
        and all(isinstance(x, str) for x in recalled.get("pretrained", {}).values())
        and all(
            isinstance(options, dict) and known.issuperset(options)
            for options in [recalled.get("scoring", {}), *recalled.get("conventions", {}).values()]
        )
    ):
        raise InputError(f"the settings in {weights and weights.source} are damaged; tune again")
    given, reading = arguments.given_of(ReaderOptions), arguments.part(ReaderOptions)
    add = {name_of(each): each for each in [*recalled.get("add", ()), *reading.add]}
    recalled = {name: value for name, value in recalled.items() if name not in given}
    if "id" in given:
        recalled.pop("per_sentence", None)
    if "fields" in given:
        chosen = (x for x in recalled.get("categorical", ()) if x in (reading.fields or ()))
        recalled["categorical"] = [*reading.categorical, *chosen]
    if is_one_file(getattr(arguments, "nbest", None)):
        recalled.pop("format", None)  # one file is no choice among systems
    reading = replace(replace(reading, **recalled), add=list(add.values()), weights=weights)
    scalings_of(reading.normalize)
    # An answer that candidates vote on is no score, even if it is a number.
    voted_on = [each.field for each in consensus_requests(reading.add) if each.field]
    return replace(reading, ignore=list(dict.fromkeys([*reading.ignore, *voted_on])))


def is_one_file(nbest: Any) -> bool:
    return is_path(nbest) or (isinstance(nbest, list) and len(nbest) == 1 and is_path(nbest[0]))


def with_lm_text(reading: ReaderOptions, scoring: ScoringOptions) -> ReaderOptions:
    """A language model sees the text as the metric does, and so it must in `rerank`."""
    flags = [name for name in ("lowercase", "strip_punctuation") if getattr(scoring, name)]
    files = reading.features.values() if isinstance(reading.features, Mapping) else ()
    return replace(reading, lm_text=flags) if flags and any(map(is_path, files)) else reading


def with_conventions(
    reading: ReaderOptions, scoring: ScoringOptions, texts: Texts
) -> ReaderOptions:
    """Derived features must tokenise new lists as they did these, however few they are."""
    requests = consensus_requests(reading.add)
    if not reading.scoring and any(not each.metric and not each.field for each in requests):
        reading = replace(reading, scoring=pinned(scoring, texts))
    named = [each.metric for each in requests if each.metric in _BY_SCRIPT]
    named += ["bleu"] * (LOG_TOKENS in reading.add)
    conventions = {name: pinned(ScoringOptions(metric=name), texts) for name in named if name}
    return replace(reading, conventions=conventions | dict(reading.conventions))


def settings_of(reading: ReaderOptions, lists: NbestLists) -> dict[str, Any]:
    """Plain decoder lists need none, which keeps their weights files plain too."""
    defaults, pooled = ReaderOptions(), lists.pooled
    # Any other format is told from the content.
    format = "systems" if pooled.kind == "systems" else None
    reading = replace(reading, categorical=pooled.categorical, format=format)
    settings = {
        name: kind(value)
        for name, kind in _REMEMBERED.items()
        if (value := getattr(reading, name)) not in ([], (), getattr(defaults, name))
    }
    # Weights that are merely passed on from the start must not be asked for in `rerank`.
    given = reading.weights
    has_spare = given and absent_scores(*match_names(given, lists.features), lists, reading)
    if settings or has_spare or lists.pooled.are_records or isinstance(reading.features, Mapping):
        settings["requires"] = list(lists.features.dense_names)
    if reading.lenient and "requires" in settings:
        joined = () if reading.features is None else by_name(reading.features)
        made = {*joined, *map(name_of, reading.add)}
        read = (x for x in lists.features.dense_names if made.isdisjoint([x, label_of(x)]))
        settings["may_lack"] = [x for x in read if not is_indicator(x, pooled.categorical)]
    if lists.pooled.optional:
        settings["optional"] = list(lists.pooled.optional)
    return settings


def check_required(weights: Weights, names: Sequence[str], source: str) -> None:
    known = set(names)
    required = weights.settings.get("requires", ())
    lacking = [name for name in required if name not in known and weights.get(name)]
    if lacking:
        raise InputError(
            f"{source} has no feature {listed(lacking)}, which {weights.source} was tuned with; "
            f"give it as --feature {lacking[0]}=FILE"
        )
