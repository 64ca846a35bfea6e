"""A trained system as files that Moses reads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hopefear.errors import listed, note, warn
from hopefear.files.output import write_text, writing
from hopefear.lists.names import by_label
from hopefear.models.alignment.links import Links, write_pharaoh
from hopefear.models.foreign.moses_writer import escaped, write_moses_tables
from hopefear.models.lm.arpa_writer import write_arpa
from hopefear.models.lm.ngrams import Ngrams
from hopefear.models.model import Model
from hopefear.models.phrases.settings import OMITTED
from hopefear.models.rules import Rules
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation.notation import Tokenised
from hopefear.text.vocabulary import Corpus

EXPORTED = re.compile(
    r"(phrase|reordering)-table\.gz|lm[0-9]+\.arpa\.gz|corpus\.(source|target|alignment)"
)
_PHRASES, _REORDERING = "phrase-table.gz", "reordering-table.gz"
_FACTORS = "input-factor=0 output-factor=0"


def export_tables(folder: Path, rules: Rules, workers: Workers) -> None:
    """Moses has no omissions, which are the last rules."""
    rules = rules.first(int(np.count_nonzero(rules.targets.lengths)))
    reordering = folder / _REORDERING if rules.reordering.shape[1] else None
    write_moses_tables(rules, folder / _PHRASES, reordering, workers)


def export_corpus(
    folder: Path,
    corpus: tuple[Corpus, Corpus],
    links: Links,
    language_models: Sequence[Ngrams],
    workers: Workers,
) -> None:
    """Also all that cdec's extractor and decoder need."""
    for at, ngrams in enumerate(language_models):
        readable = replace(ngrams, vocabulary=escaped(ngrams.vocabulary))
        write_arpa(readable, folder / f"lm{at}.arpa.gz", workers)
    write_pharaoh(links.select(np.arange(len(corpus[0]))), folder / "corpus.alignment")
    for name, side in zip(("source", "target"), corpus):
        if (words := escaped(side.vocabulary)) is not side.vocabulary:
            note(f"{folder} has &#124; for each | of the {name}, as Moses needs")
        if bracketed := [word for word in words if word[0] == "[" and word[-1] == "]"]:
            warn(
                f"{folder}: Moses2 reads the {name}'s {listed(bracketed)}, but Moses and cdec see "
                "nonterminals; for those, write [ and ] as &#91; and &#93; in the corpus"
            )
        with writing(folder / f"corpus.{name}") as file:
            lines = Tokenised(list(words), side.sentences).joined().encoded()
            file.writelines(line + b"\n" for line in lines)


def export_configuration(folder: Path, model: Model, distortion_limit: int) -> None:
    """Write the moses.ini for those tables. Moses holds all of a phrase's scores in one feature."""
    weights: dict[str, list[str]] = {}
    lines, lacking = [], ["the guessing of unknown words"] * bool(model.guesser)
    lacking += ["the omission of words"] * (OMITTED in model.weights)
    # Moses starts paths at the current folder, and cannot read one that has a space or a #.
    home = "" if re.search(r"[\s#]", str(folder.resolve())) else f"{folder.resolve()}/"
    labels = {name: label for label, names in by_label(model.weights).items() for name in names}
    for name, kind, place, *_ in model.features:
        label = "TranslationModel0" if kind == "score" else labels[name]
        if kind in ("unseen", "sparse", "lost") or (
            kind == "language model" and label != f"LM{place}"
        ):
            lacking.append(name)
            continue
        weights.setdefault(label, []).append(repr(model.weights[name]))
        if kind == "language model":
            order = model.tables.lms.models["order"][place]
            lines.append(f"KENLM name={label} factor=0 path={home}lm{place}.arpa.gz order={order}")
        elif kind == "score" and not place:
            table = f"num-features={model.layout.scores} path={home}{_PHRASES}"
            lines.append(f"PhraseDictionaryMemory name={label} {table} {_FACTORS}")
        elif kind == "reordering" and not place:
            form = "num-features=6 type=wbe-msd-bidirectional-fe-allff"
            table = f"{form} path={home}{_REORDERING}"
            lines.append(f"LexicalReordering name={label} {table} {_FACTORS}")
        elif kind not in ("score", "reordering"):
            lines.append(name.removesuffix("0"))
    if lacking:
        warn(
            f"{folder} leaves out {listed(lacking)}; tune it again, or train with --features moses"
        )
    sections = {
        "input-factors": ["0"],
        "mapping": ["0 T 0"],
        "distortion-limit": [str(distortion_limit)],
        "feature": lines,
        "weight": [f"{label}= {' '.join(values)}" for label, values in weights.items()],
    }
    text = "\n".join("\n".join([f"[{name}]", *body, ""]) for name, body in sections.items())
    write_text(folder / "moses.ini", text)
