"""The commands. Each calls its verb and prints the result; its docstring is its help."""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import hopefear
from hopefear.errors import InputError
from hopefear.options.declaring import Options, declared, option

_FILE_OPTIONS = (
    "nbest", "hypotheses", "references", "features", "source", "target", "weights", "glossary",
    "group",
)  # fmt: skip


class JsonOptions(Options):
    as_json: bool = option(False, "print one JSON object", flags="--json")


class LatexOptions(JsonOptions):
    latex: bool = option(False, "print a LaTeX table")


def tune(as_json: bool = False, **options: Any) -> None:
    """Learn weights from references and n-best lists, runs, a model or any decoder."""
    _print(hopefear.tune(**options, progress=True), as_json)


def rerank(**options: Any) -> None:
    """Print each sentence's best candidate, or each query's ranking, under given weights."""
    _check_printing(options)
    sys.stdout.write(hopefear.rerank(**options, progress=True).formatted())


def score(as_json: bool = False, **options: Any) -> None:
    """Score an output against references."""
    from hopefear.report.terminal import score_line

    _check_printing(options)
    result = hopefear.score(**options, progress=True)
    print(json.dumps(vars(result), ensure_ascii=False) if as_json else score_line(result))


def compare(systems: list[str], as_json: bool = False, latex: bool = False, **options: Any) -> None:
    """Test whether systems differ, over one or more runs of each."""
    runs: dict[str, list[Path]] = {}
    for system in systems:
        name, named, files = system.partition("=")
        if name in runs:
            raise InputError(f"two systems are named {name}; list all its runs as {name}=RUN1,RUN2")
        runs[name] = [Path(file) for file in (files if named else name).split(",")]
    _check_printing(options, runs)
    comparison = hopefear.compare(runs, **options, progress=True)
    _print(comparison.latex() if latex and not as_json else comparison, as_json)


def export(**options: Any) -> None:
    """List every candidate for an outside scorer, in the order that --feature expects."""
    _check_printing(options)
    sys.stdout.write(hopefear.export(**options, progress=True).formatted())


def train(as_json: bool = False, **options: Any) -> None:
    """Train and tune a translation model on a parallel corpus."""
    _print(hopefear.train(**options, progress=True), as_json)


def translate(**options: Any) -> None:
    """Translate lines of text, or fill in what is untranslated in a PO or XLIFF file."""
    from hopefear.cli.translating import write_translation
    from hopefear.files.lines import read_as
    from hopefear.options.search import TranslateOptions

    given = {name: options.pop(name) for name in declared(TranslateOptions) if name in options}
    layout = TranslateOptions(**given)
    output = None if layout.output == "-" else layout.output
    _check_printing(options, layout.source, output=output)
    # A bar would be drawn through the translations.
    translator = hopefear.load(**options, progress=bool(output) or not sys.stdout.isatty())
    with read_as(options.get("encoding")):
        write_translation(translator, layout, "sparse" in options)


def import_system(**options: Any) -> None:
    """Make a model folder from the text files of a Moses, cdec or Joshua system."""
    hopefear.import_system(**options, progress=True)


def force(as_json: bool = False, **options: Any) -> None:
    """Find which references a model can produce; those that it cannot may be misaligned."""
    from hopefear.report.summaries import forced_lines

    _check_printing(options)
    forced = hopefear.force(**options, progress=True)
    if as_json:
        _print(forced, as_json)
    else:
        sys.stdout.write(forced_lines(forced))
        print(forced, file=sys.stderr)


def weights(**options: Any) -> None:
    """List a model's weights: the dense ones, then the heaviest sparse ones."""
    from hopefear.lists.weight_files import weight_lines
    from hopefear.options.search import WeightsArguments
    from hopefear.search.second_pass.weights import of_both_passes, of_second_pass

    _check_printing(options)
    given = WeightsArguments(**options)
    translator = hopefear.load(given.model, neural=False)
    listed = translator.all_weights(given.top or None, given.match)
    sys.stdout.write(weight_lines(of_both_passes(listed, of_second_pass(translator.model.weights))))


def align(**options: Any) -> None:
    """Align the words of a tokenised parallel corpus, and write Pharaoh links."""
    from hopefear.models.alignment.links import pharaoh_blocks

    links = hopefear.align(**options, progress=True)
    if "output" not in options:
        sys.stdout.buffer.writelines(pharaoh_blocks(links))


def lm(texts: list[str], **options: Any) -> None:
    """Estimate a Kneser-Ney language model and write it as ARPA."""
    from hopefear.models.lm.arpa_writer import arpa_blocks
    from hopefear.runtime.parallel import Workers

    ngrams = hopefear.lm(*texts, **options, progress=True)
    if "output" not in options:
        sys.stdout.buffer.writelines(arpa_blocks(ngrams, Workers(options.get("threads"))))


def demo(**options: Any) -> None:
    """Train a translator from Middle English, and try it on verses that it has not seen."""
    from hopefear.cli.demo import DemoOptions, run_demo

    run_demo(DemoOptions(**options))


def compile_kernels(**options: Any) -> None:
    """Compile for every command at once, as for an image or a shared installation."""
    from hopefear.cli.compiling import CompileOptions, fill_cache

    fill_cache(CompileOptions(**options))


def _print(result: Any, as_json: bool) -> None:
    print(json.dumps(result.as_dict(), ensure_ascii=False) if as_json else result)


def _check_printing(options: dict[str, Any], *inputs: object, output: str | None = None) -> None:
    """Neither standard output nor `output` may be one of the files that a command reads."""
    from hopefear.files.clashes import check_outputs

    if "model" in options:
        from hopefear.models.folder import model_files

        inputs = *inputs, model_files(options["model"])
    check_outputs([*inputs, *map(options.get, _FILE_OPTIONS)], [output])


class Subcommand(NamedTuple):
    run: Callable[..., None]
    module: str  # named, so that a run imports only its own command's options
    classes: str
    printing: type | None = None

    def options(self) -> list[type]:
        module = import_module(f"hopefear.{self.module}")
        kinds = [getattr(module, name) for name in self.classes.split()]
        return [*kinds, self.printing] if self.printing else kinds


COMMANDS = {
    "tune": Subcommand(tune, "options.tuning", "TuneArguments", JsonOptions),
    "rerank": Subcommand(rerank, "options.lists", "RerankArguments"),
    "score": Subcommand(score, "options.scoring", "ScoreArguments", JsonOptions),
    "compare": Subcommand(compare, "options.scoring", "CompareArguments", LatexOptions),
    "export": Subcommand(export, "options.lists", "ExportArguments"),
    "train": Subcommand(train, "options.training", "TrainArguments", JsonOptions),
    "translate": Subcommand(translate, "options.search", "LoadArguments TranslateOptions"),
    "import": Subcommand(import_system, "options.models", "ImportArguments"),
    "force": Subcommand(force, "options.search", "ForceArguments", JsonOptions),
    "weights": Subcommand(weights, "options.search", "WeightsArguments"),
    "align": Subcommand(align, "options.alignment", "AlignArguments"),
    "lm": Subcommand(lm, "options.models", "LmArguments"),
    "demo": Subcommand(demo, "cli.demo", "DemoOptions"),
    "compile": Subcommand(compile_kernels, "cli.compiling", "CompileOptions"),
}
