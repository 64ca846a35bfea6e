"""`lm`: a language model from tokenised text."""

from collections.abc import Sequence

from hopefear.api.verb import threads_of, verb
from hopefear.errors import InputError, listed
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import is_path
from hopefear.files.parallel_corpus import read_lines
from hopefear.models.lm.arpa_writer import write_arpa
from hopefear.models.lm.kneser_ney import estimate
from hopefear.models.lm.ngrams import Ngrams
from hopefear.options.models import LmArguments
from hopefear.options.types import Encodings, FilePath, Lines
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus


def lm(
    *texts: Lines,
    output: FilePath | None = LmArguments.output,
    order: int = LmArguments.order,
    encoding: Encodings = LmArguments.encoding,
    threads: int | None = LmArguments.threads,
    progress: bool = LmArguments.progress,
) -> Ngrams:
    """Estimate an interpolated modified Kneser-Ney model, and write it as ARPA if asked to.

    Each text is a path, or a list of sentences whose tokens stand between ASCII white space.
    """
    return _lm(
        texts, output=output, order=order, encoding=encoding, threads=threads, progress=progress
    )


@verb(LmArguments)
def _lm(arguments: LmArguments) -> Ngrams:
    check_outputs(filter(is_path, arguments.texts), [arguments.output])
    ngrams = estimate(_read(arguments.texts), arguments.order, threads_of(arguments))
    if arguments.output is not None:
        write_arpa(ngrams, arguments.output, threads_of(arguments))
    return ngrams


def _read(texts: Sequence[Lines]) -> Corpus:
    if not texts:
        raise InputError("`lm` needs a path, or a list of sentences")
    parts = [read_lines(text, "the text") for text in texts]
    corpus = Corpus.of(Texts.joined([part.trimmed(0) for part in parts]))
    if not len(corpus.vocabulary):
        raise InputError(f"there are no words in {listed(part.source for part in parts)}")
    return corpus
