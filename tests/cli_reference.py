"""Print docs/commands.md from the command line's own definitions."""

import argparse
from collections import defaultdict

from hopefear.cli.commands import COMMANDS
from hopefear.cli.main import parser_for

OPENING = """# Commands

Each command has its own options, and some [shared ones](#shared-options).
This page is what `--help` says; `python tests/cli_reference.py > docs/commands.md` writes it.
Results go to stdout; progress, notes and warnings go to stderr. A mistake ends with exit status 1
(2 for a malformed command line) and one message. The same `--seed` gives the same bytes at any
number of `--threads`. Ctrl-C ends any command, and leaves no result half written.

Before any work, a command refuses an output that is one of its inputs or another of its outputs,
under any name or link. Inputs include a redirected standard input, a metric's `.py` file, a model's
own files, and the files that a configuration or a `--decoder` command names. Outputs include a
redirected standard output, and the files of a model, export or work folder.
"""


def spelt(action):
    shown = argparse.HelpFormatter("")._format_args(action, action.dest.upper())
    if not action.option_strings:
        return shown
    return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {shown}")


def table(rows):
    cells = ((f"`{name}`", meaning or "") for name, meaning in rows)
    lines = ("| " + " | ".join(x.replace("|", "\\|") for x in row) + " |" for row in cells)
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines, ""])


def page():
    commands = parser_for(COMMANDS)._subparsers._group_actions[0].choices
    users = defaultdict(list)
    for name, command in commands.items():
        for action in command._actions[1:]:
            if action.option_strings and not action.required:
                users[spelt(action), action.help].append(name)
    shared = defaultdict(list)
    for row, names in users.items():
        if len(names) > 1:
            shared[tuple(names)].append(row)
    parts = [OPENING]
    for name, command in commands.items():
        needed = [
            spelt(x).split(", ")[-1] for x in command._actions if x.required or not x.option_strings
        ]
        parts.append(
            f"## `{name}`\n\n`hopefear {' '.join([name, *needed])}`: {command.description}\n"
        )
        rows = [(spelt(action), action.help) for action in command._actions[1:] if action.help]
        if own := [row for row in rows if len(users[row]) < 2]:
            parts.append(table(own))
    parts.append("## Shared options\n")
    for names, rows in sorted(shared.items(), key=lambda item: -len(item[0])):
        parts += [f"For {', '.join(f'`{name}`' for name in names)}:\n", table(rows)]
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
