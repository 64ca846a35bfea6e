"""gettext's PO files as corpora."""

from hopefear.files.corpora.sheet import Sheet
from hopefear.files.documents.plurals import plurals_of
from hopefear.files.documents.po import read_catalogue


def read_po(source: str, data: bytes) -> Sheet:
    """Fuzzy, obsolete and untranslated entries are left out."""
    catalogue, keywords = read_catalogue(source, data), [("msgid", "msgstr")]
    if any(entry.texts.get("msgstr[0]") for entry in catalogue.entries):
        plurals = plurals_of(catalogue)
        keywords += ("msgid", f"msgstr[{plurals.one}]"), ("msgid_plural", f"msgstr[{plurals.many}]")
    rows = [
        (entry.line, [entry.texts[original], entry.texts[translation]])
        for entry in catalogue.entries
        if "fuzzy" not in entry.flags
        for original, translation in keywords
        if entry.texts.get(original) and entry.texts.get(translation)
    ]
    return Sheet(source, ["source", "target"], rows, catalogue.language)
