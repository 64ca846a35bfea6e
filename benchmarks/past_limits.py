"""Input that once took quadratic time or memory: runs of combining marks, and ever new fields."""

import json
import sys

from harness import HOPEFEAR, SCRATCH, heading, parser, row, run

PAIRS = [("ein café", "a café"), ("ein hund", "a dog"), ("der hund", "the dog")] * 20
# Two classes of mark in turn, so that normalising has to sort them.
MARKS = "\u0301\u0316"
KILOBYTES = (0, 160, 640)
# Four times the input would take sixteen times as long.
MOST_GROWTH = 8
MOST_SECONDS, MOST_MEGABYTES = 1.0, 300

parser(__doc__).parse_args()


def write(name, lines):
    (SCRATCH / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def commands(kilobytes):
    word = "a" + MARKS * (250 * kilobytes)
    for name, side in zip(("source", "target"), zip(*PAIRS)):
        write(name, [*side, word])
    write("input", [f"ein {word}"])
    for tokenize in ("auto", "none", "char"):
        settings = ["--tokenize", tokenize, "--method", "none", "-o", tokenize]
        yield f"train --tokenize {tokenize}", ["train", "source", "target", *settings]
        yield f"translate, {tokenize}", ["translate", tokenize, "-i", "input"]
    write("references", ["cafe\u0301"])
    yield "score", ["score", "input", "--ref", "references"]


def timed(kilobytes):
    return {name: run([*HOPEFEAR, *words]).seconds for name, words in commands(kilobytes)}


timed(1)  # compiles
none, some, many = map(timed, KILOBYTES)
heading("Seconds with combining marks", *(f"{size} KB" for size in KILOBYTES))
for name in none:
    row(name, none[name], some[name], many[name])
slow = [x for x in none if many[x] - none[x] > MOST_GROWTH * max(some[x] - none[x], 0.1)]

write("fields.jsonl", (json.dumps({"id": x // 10, "text": "a", f"f{x}": 1}) for x in range(34_000)))
# A refusal is as good as a result.
export = ["sh", "-c", '"$0" export fields.jsonl 2>&1 >/dev/null | tail -n 1', *HOPEFEAR]
run(export)
result = run(export)
heading("New fields in every row", "Seconds", "MB", "Last message")
size = (SCRATCH / "fields.jsonl").stat().st_size / 1e6
row(f"export, {size:.1f} MB", result.seconds, round(result.megabytes), result.output.strip())
if result.seconds > MOST_SECONDS or result.megabytes > MOST_MEGABYTES:
    slow.append("export")
sys.exit(f"past the limits: {', '.join(slow)}" if slow else 0)
