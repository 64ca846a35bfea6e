"""Telling the files that an earlier run left in a folder from the user's, by their checksums."""

from collections.abc import Iterable
from pathlib import Path

from hopefear.errors import InputError, listed
from hopefear.files.output import explained
from hopefear.models.checksums import checksum

RECEIPTS = ".hopefear.written"


def check_ours(folder: Path, names: Iterable[str]) -> None:
    """Refuse to replace any of these that we did not write, or that has been edited since."""
    path = folder / RECEIPTS
    receipts = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
    present = [name for name in names if (folder / name).exists()]
    if theirs := [name for name in present if _receipt(folder, name) not in receipts]:
        raise InputError(
            f"this run would overwrite {listed(folder / name for name in theirs)}, which hopefear "
            "has no record of writing; move that away, or name another folder"
        )


def record_ours(folder: Path, names: Iterable[str], copies_in: Path | None = None) -> None:
    """With `copies_in`, the files are there, and have yet to be put in the folder."""
    receipts = [f"{_receipt(copies_in or folder, name)}\n" for name in names]
    with explained(folder), (folder / RECEIPTS).open("a", encoding="utf-8") as file:
        file.writelines(receipts)


def _receipt(folder: Path, name: str) -> str:
    return f"{checksum(folder / name):08x} {name}"
