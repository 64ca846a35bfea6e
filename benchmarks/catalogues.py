"""What translation keeps of programs' messages, and how good it is.

    python benchmarks/catalogues.py [--part test] [--language de] [--model hiero] [--show]

It trains on nine programs' catalogues, and translates 2,000 messages of others. The development
messages are of programs whose names begin with a to f. The checks use patterns of their own.
"""

import gettext
import random
import re
import subprocess
import tempfile
from collections import Counter
from io import BytesIO
from pathlib import Path

import harness

import hopefear
from hopefear.files.parallel_corpus import read_parallel

MEMORY = re.compile(r"git|glib20|gtk20|coreutils|apt|dpkg|PackageKit|gstreamer-1.0|bash")
PRINTF = r"%(?:\d+\$)?[-+#0']*(?:\*|\d+)?(?:\.(?:\*|\d+))?(?:hh|ll|[hlLqjzt])?[diouxXeEfgGcspm%]"
KEPT = {
    "printf arguments": PRINTF,
    "templates": r"%\(\w+\)[a-z]|\$?\{\w*\}|\$[A-Za-z_]\w*",
    "tags": r"</?[A-Za-z][^<>\n]*>",
    "options": r"(?<![-A-Za-z0-9])(?:--[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*|-[A-Za-z](?![A-Za-z0-9]))",
    "numbers": r"\d+",
    "line breaks and tabs": r"[\n\t]",
}
NEGATION = re.compile(r"\b(not|cannot)\b|n't\b", re.IGNORECASE)
NEGATED = re.compile(r"\b(nicht|kein\w*|nie|ohne|un\w+|fehl\w*)\b", re.IGNORECASE)


def messages(folder, is_chosen):
    found = {}
    for path in sorted(folder.glob("*.mo")):
        if is_chosen(path.stem) and not path.stem.startswith("iso_"):
            data = path.read_bytes()
            for command in ("msgunfmt -", "msgconv -t UTF-8", "msgfmt -o - -"):
                data = subprocess.run(command.split(), input=data, capture_output=True).stdout
            entries = gettext.GNUTranslations(BytesIO(data))._catalog.items() if data else ()
            found |= {x.split("\x04")[-1]: y for x, y in entries if isinstance(x, str) and x}
    return list(found.items())


def faults(source, output):
    for name, pattern in KEPT.items():
        ours, theirs = (re.findall(pattern, text) for text in (source, output))
        may_add = name in ("numbers", "options")
        if Counter(ours) - Counter(theirs) or (len(theirs) > len(ours) and not may_add):
            yield name
    orders = ([x for x in re.findall(PRINTF, text) if "$" not in x] for text in (source, output))
    if len({tuple(x for x in order if x != "%%") for order in orders}) > 1:
        yield "order of arguments"
    if re.findall(KEPT["tags"], source) != re.findall(KEPT["tags"], output):
        yield "order of tags"
    if any(
        source.count(a) == source.count(b) and output.count(a) != output.count(b)
        for a, b in ("()", "[]")
    ):
        yield "brackets"
    if any(
        re.search(end, source)[0] != re.search(end, output)[0]
        for end in (r"\A[ \t\n]*", r"[ \t\n]*\Z")
    ):
        yield "white space at the ends"


def catalogue(sources, language):
    """A PO file with no translations, in which printf messages are `c-format`."""
    header = f"Language: {language}\\nContent-Type: text/plain; charset=UTF-8\\n"
    entries = [f'msgid ""\nmsgstr "{header}"\n']
    for source in sources:
        is_format = re.search(PRINTF, source) and "%" not in re.sub(PRINTF, "", source)
        text = source.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        entries.append(f'{"#, c-format" * bool(is_format)}\nmsgid "{text}"\nmsgstr ""\n')
    return "\n".join(entries)


def judge(name, translator, pairs, language, folder, show):
    sources, references = map(list, zip(*pairs))
    outputs = [each.text for each in translator.translate(sources)]
    chrf, bleu = (hopefear.score(outputs, [references], metric=x).score for x in ("chrf", "bleu"))
    print(f"{name}: {len(pairs)} messages, chrF {chrf:.2f}, BLEU {bleu:.2f}")
    lists = [[each.text for each in best] for best in translator.nbest(sources, 10)]
    for label, candidates in (("best", [[x] for x in outputs]), ("10-best", lists)):
        found = [
            (x, s, text)
            for s, texts in zip(sources, candidates)
            for text in texts
            for x in faults(s, text)
        ]
        print(f"  faults, {label}: {dict(Counter(x for x, _, _ in found)) or 'none'}")
        for each in {source: (x, source, text) for x, source, text in found if show}.values():
            print("   ", *map(repr, each))
    triples = zip(sources, references, outputs)
    negated = [x for s, r, x in triples if NEGATION.search(s) and re.search(r"\bnicht\b", r, re.I)]
    if negated:
        print(f"  negations lost: {sum(not NEGATED.search(x) for x in negated)} of {len(negated)}")
    if hasattr(translator, "translate_file"):
        (folder / "in.po").write_text(catalogue(dict.fromkeys(sources), language))
        print(" ", translator.translate_file(folder / "in.po", folder / "out.po"))
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", folder / "out.mo", folder / "out.po"]
        checked = subprocess.run(command, capture_output=True, text=True, check=False)
        print("  msgfmt:", checked.stderr[-2000:] if checked.returncode else "accepted")


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--locale", type=Path, default=Path("/usr/share/locale"))
    parser.add_argument("--language", default="de")
    parser.add_argument("--part", choices=("dev", "test"), default="dev")
    parser.add_argument("--model", choices=("phrase", "hiero"), default="phrase")
    parser.add_argument("--trained", type=Path, help="use this model, or keep the new one here")
    parser.add_argument("--show", action="store_true", help="print each fault")
    options = parser.parse_args()
    catalogues, is_test = options.locale / options.language / "LC_MESSAGES", options.part == "test"
    new = read_parallel(options.data / "gettext" / "new.de.po.xz")
    others = messages(
        catalogues, lambda x: not MEMORY.fullmatch(x) and (x.lower() >= "g") == is_test
    )
    shared = {" ".join(source.split()) for source in new.source}
    others = [pair for pair in others if " ".join(pair[0].split()) not in shared]
    sets = {"catalogues": random.Random(0).sample(others, min(2000, len(others)))}
    if is_test and options.language == "de":
        sets["new.de.po"] = [pair for pair in zip(new.source, new.target) if all(pair)]
    with tempfile.TemporaryDirectory() as scratch:
        model = options.trained or Path(scratch, "model")
        if not model.exists():
            corpus = [options.data / "gettext" / "memory.de.po.xz"]
            if options.language != "de":
                corpus = list(map(list, zip(*messages(catalogues, MEMORY.fullmatch))))
            hopefear.train(*corpus, output=model, model=options.model)
        for name, pairs in sets.items():
            judge(name, hopefear.load(model), pairs, options.language, Path(scratch), options.show)


if __name__ == "__main__":
    main()
