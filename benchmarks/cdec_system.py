"""Command lines that index, extract and decode with cdec, given its build folder."""

from harness import SCRATCH, shell

_CONFIGURATION = """formalism=scfg
add_pass_through_rules=true
cubepruning_pop_limit=200
feature_function=WordPenalty
feature_function=KLanguageModel {}
"""


class Cdec:
    def __init__(self, build, moses, name):
        self.build, self.moses, self.folder = build, moses, SCRATCH / name
        self.folder.mkdir(exist_ok=True)

    def preparing(self, corpus, links, arpa):
        """It leaves `cdec.ini`, and `arpa.ini` for a decoder that reads the text model."""
        binary = self.folder / "lm.bin"
        for name, path in (("cdec.ini", binary), ("arpa.ini", arpa)):
            (self.folder / name).write_text(_CONFIGURATION.format(path))
        sides = ["-f", corpus.train[0], "-e", corpus.train[1], "-a", links]
        index = ["-o", self.folder / "index", "-c", self.folder / "extract.ini"]
        return [self.moses / "build_binary", arpa, binary], [
            self.build / "extractor/sacompile",
            *sides,
            *index,
        ]

    def extracting(self, source, name):
        """It leaves the grammars in the folder `name`, and the decoder's input in `name.sgm`."""
        extract = [self.build / "extractor/extract", "-c", self.folder / "extract.ini", "-t", 2]
        return shell(
            *extract, "-g", self.folder / name, stdin=source, stdout=self.folder / f"{name}.sgm"
        )

    def decoding(self, name, weights):
        decoder = [self.build / "decoder/cdec", "-c", self.folder / "cdec.ini", "-w", weights]
        return shell(*decoder, "--quiet", "-k", 1, stdin=self.folder / f"{name}.sgm")
