"""Decoding on one and on two worker processes, start-up aside, beside threads."""

from time import perf_counter

from harness import SCRATCH, corpus_of, heading, parser, row

import hopefear
from hopefear.files.documents.kinds import open_input
from hopefear.options.search import TranslateOptions
from hopefear.report.translations import translated_lines


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--lines", type=int, default=70_000, help="of Multi30k's source")
    options = arguments.parse_args()
    corpus, model, path = corpus_of(options.data, "multi30k"), SCRATCH / "model", SCRATCH / "input"
    hopefear.train(*corpus.train, output=model, tokenize="none", method="none")
    lines = corpus.test[0].read_text().splitlines(keepends=True)
    path.write_text("".join(lines[at % len(lines)] for at in range(options.lines)))
    heading(f"{options.lines:,} sentences", "Seconds", "Times as fast as the first")
    results = []
    for settings in ({"workers": 1}, {"workers": 2}, {"threads": 2}):
        translator = hopefear.load(model, **settings)
        translator.translate(lines)
        began = perf_counter()
        written = "".join(translated_lines(translator, open_input(path), TranslateOptions(), False))
        results.append((written, perf_counter() - began))
        (output, seconds), (first, slowest) = results[-1], results[0]
        assert output == first
        row(settings, seconds, slowest / seconds)
        del translator


if __name__ == "__main__":
    main()
