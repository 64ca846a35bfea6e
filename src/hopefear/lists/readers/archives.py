"""Folders of parallel `key value` files: ESPnet's and Kaldi's n-best output."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from hopefear.errors import InputError, line_error, listed, note, quoted
from hopefear.files.decimals import to_number
from hopefear.files.lines import filled_lines, read_blocks
from hopefear.files.segments import split_key
from hopefear.lists.candidates import Candidates
from hopefear.lists.features import Features
from hopefear.lists.numbers import feature_value, is_no_value
from hopefear.lists.reading import ReaderOptions

Archive = dict[str, tuple[str, Path, int]]  # key to value, file and line

_RANK_FOLDER = re.compile(r"(\d+)best_recog")
_TENSOR = re.compile(r"tensor\(([^,)]*).*\)")
_RANKED_KEY = re.compile(r"(.+)-(\d{1,9})")
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_SETTING = re.compile(r"(?<=\D)\.\d+(\.\d+)?")
_KALDI_TEXTS = ("words_text", "text", "words")


def espnet_ranks(folder: Path) -> list[Path]:
    """Return the `Nbest_recog` folders, shard by shard and rank by rank."""
    found = (path for path in folder.rglob("*best_recog") if _RANK_FOLDER.fullmatch(path.name))
    return sorted(found, key=_natural_order)


def read_espnet(folder: Path, reading: ReaderOptions) -> Candidates:
    ids, texts, scores = [], [], []
    shards: dict[str, Path] = {}
    for rank in espnet_ranks(folder):
        files = {_plain_name(path): path for path in rank.iterdir()}
        text_file = files.get("text_nospecial") or files.get("text") or files.get("token")
        if text_file is None or "score" not in files:
            raise InputError(f"{rank} needs a `score` file and a `text` or `token` file")
        words, totals = _archive([text_file]), _archive([files["score"]])
        _match_keys(text_file, words, {files["score"]: totals}, reading)
        for key, (text, _, _) in words.items():
            if shards.setdefault(key, rank.parent) != rank.parent:
                remedy = "name the folder of one run"
                raise InputError(f"{key} is in both {shards[key]} and {rank.parent}; {remedy}")
            value, file, line = totals[key]
            tensor = _TENSOR.fullmatch(value)
            ids.append(key)
            texts.append(_from_tokens(text) if text_file == files.get("token") else text)
            written = tensor[1] if tensor else value
            scores.append(feature_value(written, "score", file, line, reading.lenient))
    if not ids:
        raise InputError(f"{folder} has no ESPnet output: no `1best_recog` folder with candidates")
    features = Features.of_columns(["score"], [scores])
    return Candidates.of_rows(str(folder), ids, texts, features, kind="espnet", speech=True)


def read_kaldi(folder: Path, reading: ReaderOptions) -> Candidates:
    """Each file with one number per `utterance-rank` key is a cost, and is negated."""
    groups: dict[str, list[Path]] = {}
    for path in sorted(_keyed_by_rank(folder), key=_natural_order):
        # Jobs write `lm_cost.1` or `1.lm_cost` side by side, or `archives.1/lm_cost`.
        name = ".".join(part for part in _plain_name(path).split(".") if not part.isdigit())
        groups.setdefault(name, []).append(path)
    text_name = _kaldi_text_name(folder, groups)
    words = _archive(groups.pop(text_name))
    costs = {
        name: _archive(paths)
        for stem, files in groups.items()
        if _holds_costs(stem, files)
        for name, paths in _by_feature(stem, files).items()
    }
    if not costs:
        raise InputError(f"{folder} has no file of costs, with `utterance-rank cost` lines")
    _match_keys(folder / text_name, words, {folder / x: costs[x] for x in costs}, reading)
    note(f"{folder}: text from {text_name}; negated costs from {listed(costs, 20)}")
    ranked = {}
    for key, (_, file, line) in words.items():
        if not (match := _RANKED_KEY.fullmatch(key)):
            raise line_error(file, line, f"expected a key `utterance-rank`, found {quoted(key)}")
        ranked[key] = match[1], int(match[2])
    # Sorted files put rank 10 before rank 2.
    utterances = dict.fromkeys(utterance for utterance, _ in ranked.values())
    places = {utterance: at for at, utterance in enumerate(utterances)}
    keys = sorted(words, key=lambda key: (places[ranked[key][0]], ranked[key][1]))
    columns = [
        [-feature_value(archive[key][0], name, *archive[key][1:], reading.lenient) for key in keys]
        for name, archive in costs.items()
    ]
    ids, texts = [ranked[key][0] for key in keys], [words[key][0] for key in keys]
    features = Features.of_columns(list(costs), columns)
    return Candidates.of_rows(str(folder), ids, texts, features, kind="kaldi", speech=True)


def _by_feature(stem: str, paths: list[Path]) -> dict[str, list[Path]]:
    """Jobs share no key. Files that do, as `lmwt.0.5` and `lmwt.0.75`, keep their number."""
    if len({path.name for path in paths}) == 1:
        return {stem: paths}
    keys = [key for path in paths for key in _archive([path])]
    features: dict[str, list[Path]] = {}
    are_jobs = len(set(keys)) == len(keys)
    for path in paths:
        number = None if are_jobs else _SETTING.search(_plain_name(path))
        features.setdefault(stem + (number[0] if number else ""), []).append(path)
    return features


def _keyed_by_rank(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not path.name.startswith("."):
            try:
                key = next((key for _, key, _ in _entries(path)), "")
            except InputError:
                # Binary lattices and alignments lie beside the files that matter.
                if "cost" in path.name or _plain_name(path) in _KALDI_TEXTS:
                    raise
                continue
            if _RANKED_KEY.fullmatch(key):
                yield path


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, key and value."""
    return ((number, *split_key(line)) for number, line in filled_lines(read_blocks(path)))


def _holds_costs(name: str, paths: list[Path]) -> bool:
    is_ids = name.split(".")[0] in (*_KALDI_TEXTS, "ali")
    first = next((value for _, _, value in _entries(paths[0]) if not is_no_value(value)), "")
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


def _archive(paths: list[Path]) -> Archive:
    archive: Archive = {}
    for path in paths:
        for number, key, value in _entries(path):
            if key in archive:
                _, first_file, first_line = archive[key]
                raise line_error(path, number, f"{key} is on line {first_line} of {first_file} too")
            archive[key] = value, path, number
    return archive


def _match_keys(
    text_file: Path, words: Archive, scores: Mapping[Path, Archive], reading: ReaderOptions
) -> None:
    """Every score needs its text. A text without its score gets a blank one, if that may be."""
    for path, archive in scores.items():
        if missing := archive.keys() - words.keys():
            raise InputError(f"{text_file} has no line for {listed(sorted(missing))} of {path}")
        if (missing := words.keys() - archive.keys()) and not reading.lenient:
            raise InputError(
                f"{path} has no line for {listed(sorted(missing))} of {text_file}; "
                "add it, or pass --missing worst"
            )
        archive.update(dict.fromkeys(missing, ("", path, 0)))


def _from_tokens(tokens: str) -> str:
    """Character models spell words out between `<space>` tokens."""
    return tokens.replace(" ", "").replace("<space>", " ") if "<space>" in tokens else tokens


def _plain_name(path: Path) -> str:
    return _COMPRESSED.sub("", path.name)


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
