"""`train --neural`, on tiny corpora."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the neural extra")

import torch
from samples import SOURCE, TARGET, TEST, corpus, made_up_words, model_files, pronounced
from test_docs import blocks

import hopefear
from hopefear.training.neural import fitting, sizing, trainer
from hopefear.training.neural.muon import orthogonalised

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")


def with_agreement(sources, targets):
    """The last mark depends on the first noun, which is too far away for the decoder to see."""
    marks = ("!" if source.split()[1] < "h" else "." for source in sources)
    return sources, [f"{x[:-1]} on a day like this{mark}" for x, mark in zip(targets, marks)]


TRAIN, DEV, NEW = (with_agreement(*corpus(size, seed)) for seed, size in enumerate([400, 80, 60]))
QUICK = {"neural_minutes": 0.01, "method": "none", "features": "moses"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("neural"), {"exact_matches": False, "rounds": 2}
    return hopefear.train(*TRAIN, output=folder, dev=DEV, test=NEW, neural_minutes=0.04, **options)


def texts(folder, lines=NEW[0], **options):
    return [each.text for each in hopefear.load(folder, **options).translate(lines)]


def right(outputs, wanted=NEW[1]):
    return np.mean([x == y for x, y in zip(outputs, wanted, strict=True)])


def test_networks_learn_what_the_decoder_cannot(trained):
    assert right(texts(trained.model, neural=False)) < 0.7 < 0.9 < right(texts(trained.model))
    assert trained.test.translations == texts(trained.model)
    assert trained.second_pass.score > trained.tuning.score
    assert trained.as_dict()["second_pass"]["weights"]["Forward0"] > 0
    assert "second pass: " in str(trained)


def test_a_translation_does_not_depend_on_its_neighbours(trained):
    lines = [*NEW[0][:12], "", "Der Zog.", "den " * 400, " ".join(NEW[0][:3])]
    translator = hopefear.load(trained.model)
    for line, together in zip(lines, translator.nbest(lines, 3)):
        alone = translator.nbest(line, 3)
        assert [x.text for x in alone] == [x.text for x in together]
        assert [x.score for x in alone] == pytest.approx([x.score for x in together], abs=1e-3)
    assert texts(trained.model, lines[-1:]) == [" ".join(texts(trained.model, lines[:3]))]


def test_lists_have_the_second_passs_features(trained, cli, write):
    write("in", *NEW[0])
    write("ref", *NEW[1])
    write("lists", cli("translate -i in --nbest 5", trained.model).out.encode())
    assert cli("tune lists --ref ref -o w.txt").status == 0
    assert right(texts(trained.model, weights="w.txt")) > 0.9
    assert right(texts(trained.model, mbr=True)) > 0.9
    assert "Forward0" not in cli("translate -i in --nbest 5 --no-neural", trained.model).out
    assert cli("translate -i in --alignment --tree", trained.model).out.count("(S{") == len(NEW[0])


def test_tuning_again_tunes_both_passes(trained, tmp_path):
    shutil.copytree(trained.model, tmp_path / "m")
    tuning = hopefear.tune(model=tmp_path / "m", source=DEV[0], references=DEV[1], rounds=1)
    assert {"LM0", "Forward0"} <= tuning.weights.keys()
    assert right(texts(tmp_path / "m")) > 0.9


def test_the_manuals_commands(write):
    for name, sides in {"corpus": TRAIN, "dev": DEV, "test": NEW}.items():
        write(f"{name}.de", *sides[0]), write(f"{name}.en", *sides[1])
    write("style.py", blocks("neural.md", "python")[0])
    script = "".join(blocks("neural.md", "sh")).replace(
        "--neural", "--neural-minutes 0.03 --export x"
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["bash", "-euc", script], env=os.environ | {"PATH": path}, check=True)
    for name in ("test.out", "styled.out"):
        assert right(Path(name).read_text().splitlines()) > 0.9
    assert "Forward0" not in Path("x/moses.ini").read_text()


def test_damage_is_found(trained, tmp_path):
    shutil.copytree(trained.model, tmp_path / "m")
    (path,) = (tmp_path / "m").glob("*/networks.tensors.npy")
    path.write_bytes(path.read_bytes()[:-2] + b"xx")
    with pytest.raises(hopefear.InputError, match="damaged"):
        hopefear.load(tmp_path / "m")


def test_networks_that_know_nothing_do_no_harm(tmp_path):
    dev = corpus(60, seed=5)
    hopefear.train(SOURCE, TARGET, output=tmp_path, dev=dev, neural_minutes=0.001, rounds=1)
    assert right(texts(tmp_path, TEST[0], exact_matches=False), TEST[1]) > 0.95


def test_one_seed_gives_one_model_on_any_threads_and_after_a_stop(tmp_path, monkeypatch, caplog):
    before = torch.get_num_threads(), torch.get_rng_state()
    hopefear.train(*TRAIN, output=tmp_path / "whole", threads=2, **QUICK)
    assert before[0] == torch.get_num_threads()
    assert before[1].equal(torch.get_rng_state())
    original, firsts = trainer.Trainer.train, []

    def stopping(self, first, rates):
        firsts.append(first)
        if len(firsts) == 5:
            raise KeyboardInterrupt
        original(self, first, rates)

    monkeypatch.setattr(trainer.Trainer, "train", stopping)
    with pytest.raises(KeyboardInterrupt):
        hopefear.train(*TRAIN, output=tmp_path / "stopped", threads=1, **QUICK)
    hopefear.train(*TRAIN, output=tmp_path / "stopped", threads=1, **QUICK)
    assert firsts.count(10) == 2
    assert model_files(tmp_path / "stopped") == model_files(tmp_path / "whole")
    assert not (tmp_path / "stopped" / "unfinished").exists()
    hopefear.train(*TRAIN, output=tmp_path / "other", seed=1, **QUICK)
    tensors = (model_files(tmp_path / x)["networks.tensors.npy"] for x in ("other", "whole"))
    assert len(set(tensors)) == 2


def test_training_stops_when_held_out_text_ceases_to_improve(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(trainer.Trainer, "fit", lambda *_: trainer.Fit(1.0, 1, 2))
    with caplog.at_level("INFO"):
        hopefear.train(*TRAIN, output=tmp_path, dev=DEV, neural_minutes=0.03, rounds=1)
    assert "ceased to improve" in caplog.text
    assert caplog.text.count("held-out text") == fitting._PATIENCE + 2


def test_single_precision_learns_too(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "training_dtype", lambda _: torch.float32)
    hopefear.train(*TRAIN, output=tmp_path, **QUICK | {"neural_minutes": 0.04})
    assert right(texts(tmp_path, exact_matches=False)) > 0.8


def test_a_word_model(cli, write, monkeypatch):
    """Sounds come in the reverse of the letters' order, which no path of graphones has."""
    monkeypatch.setattr(sizing, "_FEWEST_STEPS", 350)
    monkeypatch.setattr(sizing, "_MOST_EPOCHS", 1)
    words = made_up_words(700)
    phones = [" ".join(pronounced(word).split()[::-1]) for word in words]
    write("lexicon", *map("\t".join, zip(words[:600], phones)), f"{words[0]}\tk a")
    printed = cli("train lexicon --tokenize char --order 3 --neural-minutes 0.3 -o m")
    assert "again, on all pairs" in printed.err
    first, both = (right(texts("m", words[600:], neural=x), phones[600:]) for x in (False, True))
    assert first + 0.1 < both
    write("in", words[0], words[1], words[-1], "")
    rows = [x.split("\t") for x in cli("translate m -i in --nbest 3 --lexicon").out.splitlines()]
    assert {x[2] for x in rows if x[0] == words[0]} == {phones[0], "k a"}
    assert [x[1:] for x in rows if x[0] == words[1]] == [["1.000000", phones[1]]]
    shares = [float(x[1]) for x in rows if x[0] == words[-1]]
    assert shares == sorted(shares, reverse=True)
    assert shares[0] == 1 > shares[1]
    assert texts("m", [words[-1]], glossary={words[-1]: "x y"}) == ["x y"]


def test_the_gradients_of_the_output_layer_are_autograds():
    torch.manual_seed(0)
    inputs = [torch.randn(*shape, requires_grad=True) for shape in ((70, 8), (11, 8), (11,))]
    wanted, logits = torch.randint(11, (70,)), torch.nn.functional.linear(*inputs)
    torch.nn.functional.cross_entropy(
        logits, wanted, reduction="sum", label_smoothing=0.1
    ).backward()
    with torch.no_grad():
        for found, each in zip(trainer.output_gradients(*inputs, wanted), inputs, strict=True):
            assert torch.allclose(found, each.grad, atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 20, 6), (2, 6, 20)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    middle = left.mT @ orthogonalised(matrices) @ right.mT
    assert (middle - torch.eye(6)).abs().max() < 0.35


@pytest.mark.parametrize("pieces", [50, 6000, 400_000, 50_000_000])
@pytest.mark.parametrize("minutes", [1, 8, 600])
def test_the_schedule_keeps_to_the_budget(pieces, minutes):
    schedule = sizing.schedule_for(sizing.CorpusSize(pieces, pieces, 3000), minutes)
    assert 0 < schedule.minutes <= minutes
    assert schedule.minutes > 0.99 * minutes or schedule.steps * schedule.batch > 15 * pieces
