"""Folders of parallel `key value` files: ESPnet's and Kaldi's n-best output."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np

from hopefear.errors import InputError, listed, note, quoted
from hopefear.files.decimals import parse_numbers, to_number
from hopefear.files.lines import read_blocks
from hopefear.files.segments import split_key
from hopefear.lists.candidates import Candidates
from hopefear.lists.features import Features
from hopefear.lists.numbers import is_no_value
from hopefear.lists.readers.keyed import Archive
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.arrays import Floats
from hopefear.runtime.hashing import number_distinct
from hopefear.text.store import Texts

_RANK_FOLDER = re.compile(r"(\d+)best_recog")
_RANK_DIGITS = 9
_RANKED_KEY = re.compile(rf".+-[0-9]{{1,{_RANK_DIGITS}}}")
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_SETTING = re.compile(r"(?<=\D)\.\d+(\.\d+)?")
_KALDI_TEXTS = ("words_text", "text", "words")


def espnet_ranks(folder: Path) -> list[Path]:
    """Return the `Nbest_recog` folders, shard by shard and rank by rank."""
    found = (path for path in folder.rglob("*best_recog") if _RANK_FOLDER.fullmatch(path.name))
    return sorted(found, key=_natural_order)


def read_espnet(folder: Path, reading: ReaderOptions) -> Candidates:
    ranks = espnet_ranks(folder)
    files = list(map(_text_and_score, ranks))
    words = Archive.read([text for text, _ in files], by_file=True).without_repeats()
    totals = Archive.read([score for _, score in files], by_file=True).without_repeats()
    scores = totals.unwrapped(b"tensor").numbers_for(words, "score", reading.lenient)
    if not len(scores):
        raise InputError(f"{folder} has no ESPnet output: no `1best_recog` folder with candidates")
    utterances, firsts = number_distinct(words.keys.hashes())
    shards = Texts.of(str(rank.parent) for rank in ranks).hashes()[words.files]
    if (is_elsewhere := shards != shards[firsts[utterances]]).any():
        row = int(is_elsewhere.argmax())
        one, other = (ranks[words.files[x]].parent for x in (firsts[utterances[row]], row))
        remedy = "name the folder of one run"
        raise InputError(f"{words.keys[row]} is in both {one} and {other}; {remedy}")
    texts = words.values
    if any(in_tokens := [_plain_name(path) == "token" for path in words.paths]):
        rows = zip(texts, words.files.tolist())
        texts = Texts.of(_from_tokens(text) if in_tokens[file] else text for text, file in rows)
    return _candidates(folder, "espnet", words.keys, texts, {"score": scores})


def _text_and_score(rank: Path) -> tuple[Path, Path]:
    files = {_plain_name(path): path for path in rank.iterdir()}
    text = files.get("text_nospecial") or files.get("text") or files.get("token")
    if text is None or "score" not in files:
        raise InputError(f"{rank} needs a `score` file and a `text` or `token` file")
    return text, files["score"]


def _candidates(
    folder: Path, kind: str, ids: Texts, texts: Texts, columns: Mapping[str, Floats]
) -> Candidates:
    sentences, names = ids.distinct()
    features = Features.of_columns(list(columns), list(columns.values()))
    rows = sentences, texts.compacted(), features, np.full(len(ids), np.nan)
    return Candidates(str(folder), names, *rows, kind=kind, speech=True)


def read_kaldi(folder: Path, reading: ReaderOptions) -> Candidates:
    """Each file with one number per `utterance-rank` key is a cost, and is negated."""
    groups: dict[str, list[Path]] = {}
    for path in sorted(_keyed_by_rank(folder), key=_natural_order):
        # Jobs write `lm_cost.1` or `1.lm_cost` side by side, or `archives.1/lm_cost`.
        name = ".".join(part for part in _plain_name(path).split(".") if not part.isdigit())
        groups.setdefault(name, []).append(path)
    text_name = _kaldi_text_name(folder, groups)
    words = Archive.read(groups.pop(text_name)).without_repeats()
    costs = {
        name: Archive.read(paths).without_repeats()
        for stem, files in groups.items()
        if _holds_costs(stem, files)
        for name, paths in _by_feature(stem, files).items()
    }
    if not costs:
        raise InputError(f"{folder} has no file of costs, with `utterance-rank cost` lines")
    columns = {name: x.numbers_for(words, name, reading.lenient) for name, x in costs.items()}
    note(f"{folder}: text from {text_name}; negated costs from {listed(costs, 20)}")
    ids, ranks = _utterances_and_ranks(words)
    # Sorted files put rank 10 before rank 2.
    order = np.lexsort((ranks, number_distinct(ids.hashes())[0]))
    negated = {name: -column[order] for name, column in columns.items()}
    return _candidates(folder, "kaldi", ids.take(order), words.values.take(order), negated)


def _utterances_and_ranks(words: Archive) -> tuple[Texts, Floats]:
    keys = words.keys
    data, cuts = keys.array, keys.ends - 1
    for _ in range(_RANK_DIGITS):
        cuts = cuts - (data[cuts] - np.uint8(ord("0")) < 10)
    is_ranked = (data[cuts] == ord("-")) & (keys.starts < cuts) & (cuts < keys.ends - 1)
    if not is_ranked.all():
        row = int(is_ranked.argmin())
        raise words.error(row, f"expected a key `utterance-rank`, found {quoted(keys[row])}")
    return replace(keys, ends=cuts), parse_numbers(replace(keys, starts=cuts + 1).compacted())


def _by_feature(stem: str, paths: list[Path]) -> dict[str, list[Path]]:
    """Jobs share no key. Files that do, as `lmwt.0.5` and `lmwt.0.75`, keep their number."""
    if len({path.name for path in paths}) == 1:
        return {stem: paths}
    keys = Archive.read(paths, by_file=True).without_repeats().keys.hashes()
    features: dict[str, list[Path]] = {}
    are_jobs = len(number_distinct(keys)[1]) == len(keys)
    for path in paths:
        number = None if are_jobs else _SETTING.search(_plain_name(path))
        features.setdefault(stem + (number[0] if number else ""), []).append(path)
    return features


def _keyed_by_rank(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not path.name.startswith("."):
            try:
                key = next((key for key, _ in _entries(path)), "")
            except InputError:
                # Binary lattices and alignments lie beside the files that matter.
                if "cost" in path.name or _plain_name(path) in _KALDI_TEXTS:
                    raise
                continue
            if _RANKED_KEY.fullmatch(key):
                yield path


def _entries(path: Path) -> Iterator[tuple[str, str]]:
    """Each line's key and value."""
    for block in read_blocks(path):
        # Callers want only the first few, so the rest are not decoded.
        for line in map(bytes.decode, BytesIO(block.data)):
            if not line.isspace():
                yield split_key(line)


def _holds_costs(name: str, paths: list[Path]) -> bool:
    is_ids = name.split(".")[0] in (*_KALDI_TEXTS, "ali")
    first = next((value for _, value in _entries(paths[0]) if not is_no_value(value)), "")
    return not is_ids and to_number(first) is not None


def _kaldi_text_name(folder: Path, groups: Mapping[str, list[Path]]) -> str:
    """Prefer the usual names, then the one file that holds words."""
    stems = {name.removesuffix(".txt"): name for name in groups}
    worded = [name for name, paths in groups.items() if not _holds_costs(name, paths)]
    usual = [stems[stem] for stem in _KALDI_TEXTS if stem in stems]
    if usual or len(worded) == 1:
        return (usual or worded)[0]
    raise InputError(
        f"{folder} has neither ESPnet's `1best_recog` folders nor Kaldi's `words_text` file "
        "of `utterance-rank words` lines"
    )


def _from_tokens(tokens: str) -> str:
    """Character models spell words out between `<space>` tokens."""
    return tokens.replace(" ", "").replace("<space>", " ") if "<space>" in tokens else tokens


def _plain_name(path: Path) -> str:
    return _COMPRESSED.sub("", path.name)


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
