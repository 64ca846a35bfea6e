"""`lm`: a language model from tokenised text."""

from collections.abc import Sequence
from typing import Any

from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.errors import InputError, listed
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import FilePath, is_path
from hopefear.files.parallel_corpus import Lines, read_lines
from hopefear.models.lm.arpa_writer import write_arpa
from hopefear.models.lm.kneser_ney import check_order, estimate
from hopefear.models.lm.ngrams import Ngrams
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus


@within(its_encoding)
def lm(*texts: Lines, output: FilePath | None = None, order: int = 5, **options: Any) -> Ngrams:
    """Estimate an interpolated modified Kneser-Ney model.

    Args:
        texts: Each is a path, or a list of sentences. Tokens stand between ASCII white space.
        output: An ARPA file to write, compressed if its suffix asks for that.
        order: From 1 to 10.
        options: `threads`; and `progress`, to show long work.
    """
    workers = take(Workers, options)
    check_all_taken(options)
    check_order(order)
    check_outputs(filter(is_path, texts), [output])
    ngrams = estimate(_read(texts), order, workers)
    if output is not None:
        write_arpa(ngrams, output, workers)
    return ngrams


def _read(texts: Sequence[Lines]) -> Corpus:
    if not texts:
        raise InputError("`lm` needs a path, or a list of sentences")
    parts = [read_lines(text, "the text") for text in texts]
    corpus = Corpus.of(Texts.joined([part.trimmed(0) for part in parts]))
    if not len(corpus.vocabulary):
        raise InputError(f"there are no words in {listed(part.source for part in parts)}")
    return corpus
