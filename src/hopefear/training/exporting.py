"""`train --export`. Tables wait in the work folder until the model that they belong to is saved."""

import re
import shutil
from pathlib import Path

from hopefear.files.clashes import OutputFolder
from hopefear.files.output import explained
from hopefear.models.checksums import RECEIPTS, check_ours, record_ours
from hopefear.models.foreign.moses_export import EXPORTED, export_configuration
from hopefear.models.model import Model
from hopefear.options.search import SearchOptions
from hopefear.tuning.work_folder import WorkFolder

_CONFIGURATION, _DRAFT = "moses.ini", ".hopefear.partial"
_TABLES = re.compile(f"{EXPORTED.pattern}|{re.escape(_CONFIGURATION)}")


def export_output(folder: Path) -> OutputFolder:
    names = f"{_TABLES.pattern}|{re.escape(RECEIPTS)}|{re.escape(_DRAFT)}"
    return OutputFolder(folder, re.compile(names))


def check_export(folder: Path, work: WorkFolder) -> None:
    names = [each.name for each in OutputFolder(folder, _TABLES).entries()]
    if work.is_format_1 and "lm0.arpa.gz" in names and _CONFIGURATION not in names:
        return  # such a run wrote its tables in place, and the configuration last
    check_ours(folder, names)


def finish_export(folder: Path, work: WorkFolder, model: Model) -> None:
    check_export(folder, work)  # again, since training may take hours
    staged = work.of_stage("export")
    names = [each.name for each in OutputFolder(staged, _TABLES).entries()]
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if names:
            record_ours(folder, names, staged)
            for each in OutputFolder(folder, _TABLES).entries():
                each.unlink()
        for name in names:
            shutil.copyfile(staged / name, folder / _DRAFT).replace(folder / name)
    if model.kind == "phrase":
        export_configuration(folder, model, SearchOptions(**model.search).longest_jump)
    present = OutputFolder(folder, _TABLES).entries()
    record_ours(folder, [x.name for x in present if x.name not in names])
