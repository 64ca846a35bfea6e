from pathlib import Path

import numpy as np
import pytest
from samples import SOURCE, TARGET, TEST, model_files
from systems import HieroSystem, PhraseSystem, sentences

import hopefear
from hopefear.models.sparse_templates import FAMILIES, templates_named
from hopefear.models.sparse_weights import keys_of
from hopefear.options.training import UPDATE_NAMES
from hopefear.search.forced import force, forced_sources
from hopefear.search.job import BEST_OF_GROUPS, EVERY_ITEM
from hopefear.search.sparse_lists import SparseLister
from hopefear.text.store import Texts
from hopefear.training.maxvio.perceptron import AveragedPerceptron
from hopefear.training.maxvio.updates import compute_update
from hopefear.training.maxvio.violations import MAX_VIOLATION, STANDARD, Comparison, Violations
from hopefear.training.sparse_settings import MaxViolation

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

ALL = "rule,word-edges,word-pairs,context,f--.w,f1.o,F.E.o,pen.o,rule-bigrams,pfn.e1.o"
NAIVE = {
    "small_model": lambda words: PhraseSystem(0).derivations(words, 6),
    "small_hiero": lambda words: HieroSystem(0).derivations(words),
}


@pytest.fixture(params=NAIVE)
def model(request):
    return request.getfixturevalue(request.param), NAIVE[request.param]


def with_references(translator, lines, references):
    decoding = translator.decoding
    sources = forced_sources(decoding.model, Texts.of(lines), decoding.search, Texts.of(references))
    return sources.unforced(), list(force(decoding, sources))


def test_forced_decoding_equals_enumeration(model):
    translator = hopefear.load(model[0], pop_limit=1, table_limit=1)
    decoding = translator.decoding
    for line in ["a a a", "a b a b", *sentences(3, 6, 4)]:
        naive = model[1](line.split())
        texts = sorted({text for _, text in naive})
        texts = texts[:: 1 + len(texts) // 15]
        for text, gold in zip(texts, with_references(translator, [line] * len(texts), texts)[1]):
            found = decoding.decoder.k_best(
                gold.forest, gold.forest.edge_scores(decoding.raw_weights), 10**5, False
            )
            scores = decoding.model.layout.values(found.raw) @ decoding.weights
            assert gold.whole
            assert scores.tolist() == pytest.approx(
                [x for x, output in naive if output == text], abs=1e-4
            )


def test_force_reports_prefixes_and_misaligned_pairs(model, cli, write):
    good = hopefear.load(model[0], monotone=True).translate("a b").text
    write("src", "a b", "a b zog", "a b", ""), write("tgt", good, f"{good} other", "no match", "x")
    outcome = cli("force", model[0], "src", "tgt")
    rows = [line.split("\t")[:4] for line in outcome.out.splitlines()[1:]]
    expected = ["1 yes 2 2", "2 no 2 3", "3 no 0 2", "4 no 0 0"]
    assert rows == [row.split() for row in expected]
    shares = cli("force --json", model[0], "src", "tgt").json
    assert (shares["sentences"], shares["words"]) == (25, pytest.approx(200 / 7))
    assert shares["words_with_prefixes"] == pytest.approx(400 / 7)


def test_sparse_features_by_name(small_model, cli, write):
    options = "--nbest 1 --monotone --phrase-limit 1 --sparse f-.e1,F.len,c1.cn.f+,f.e"
    line = cli(f"translate {options}", small_model, "-i", write("in", "a zog")).out
    *target, _ = line.split(" ||| ")[1].split()
    names = {word[:-1] for word in line.split() if word.count("|") in (2, 3) and word != "|||"}
    expected = {f"f-.e1|#|{target[0]}", "f-.e1|a|?", "F.len|a|1", "F.len|?|1", "c1.cn.f+|a|a|?"}
    expected |= {"c1.cn.f+|?|?|#", f"f.e|a|{target[-1]}", *(f"f.e||{x}" for x in target[:-1])}
    assert names == expected
    assert len(templates_named("word-edges", 4)) == 23


def test_context_and_joins_by_name(small_model, cli, write):
    options = "--nbest 500 --no-distinct --phrase-limit 1 --sparse f--.f++,s.F,f1.o,pfn.o,pF.F"
    lines = cli(f"translate {options}", small_model, "-i", write("in", "a b c")).out.splitlines()
    found = [{x[:-1] for x in line.split() if "|" in x and x != "|||"} for line in lines]
    around = {"f--.f++|#|c", "f--.f++|#|#", "f--.f++|a|#"}
    around |= {f"s.F|{x}|{y}" for x in "abc" for y in "abc"}
    in_order = {
        "f1.o|a|m",
        "f1.o|b|m",
        "f1.o|c|m",
        "pfn.o|a|m",
        "pfn.o|b|m",
        "pF.F|a|b",
        "pF.F|b|c",
    }
    swapped = {"f1.o|b|d", "f1.o|a|s", "f1.o|c|d", "pfn.o|b|s", "pfn.o|a|d", "pF.F|b|a", "pF.F|a|c"}
    assert around | in_order in found
    assert around | swapped in found


@pytest.mark.parametrize(
    ("templates", "cause"), [("f.o", "unknown sparse"), ("f.nothing", "atoms"), ("K.T", "classes")]
)
def test_templates_that_cannot_fire_are_refused(small_model, cli, write, templates, cause):
    cli(
        "translate --nbest 1 --sparse", templates, small_model, "-i", write("in", "a")
    ).fails_naming(cause)


def test_gold_derivations_can_keep_to_the_table_limit(model):
    lines = sentences(7, 20, 3)
    limited = hopefear.load(model[0], table_limit=1, pop_limit=10**5)
    possible = [{each.text for each in found} for found in limited.nbest(lines, 10**4)]
    references = [found[-1].text for found in hopefear.load(model[0]).nbest(lines, 3)]
    decoding = limited.decoding
    sources = forced_sources(decoding.model, Texts.of(lines), decoding.search, Texts.of(references))
    reached = [gold.forest is not None for gold in force(decoding, sources, False, 1)]
    assert reached == list(map(set.__contains__, possible, references))
    assert not all(reached)


def test_sparse_weights_score_as_their_names_say(model, cli, write):
    lines, random = sentences(4, 8, 4), np.random.default_rng(0)
    write("in", *lines)
    listed = write("list", cli(f"translate --nbest 50 --sparse {ALL} -i in", model[0]).out)
    names = hopefear.tune(listed, lines, method="mira", iterations=1).pool.features.names
    weights = hopefear.load(model[0]).weights
    hopefear.write_weights(weights.updated({x: random.normal() for x in names if "|" in x}), "w")
    command = "translate --weights w --pop-limit 100000 --table-limit 0 -i in"
    every = write("every", cli(f"{command} --nbest 2000 --no-distinct --sparse --", model[0]).out)
    best = cli(command, model[0]).out.splitlines()
    assert hopefear.rerank(every, "w") == best != cli("translate -i in", model[0]).out.splitlines()
    translator = hopefear.load(model[0], weights="w")
    for job, forest, found in translator.decoding.best(
        with_references(translator, lines, lines)[0]
    ):
        fired = SparseLister().of_edges(job, forest, found.edges.words)
        assert keys_of(fired.names).tolist() == fired.keys.tolist()
        total = sum(translator.weights.get(name, 0) for name in fired.names)
        layout = translator.model.layout
        sums = layout.values(found.raw)[0, np.isin(layout.names, FAMILIES)]
        assert sums.sum() == pytest.approx(total, abs=1e-4)


def test_an_n_best_learner_tunes_sparse_features(model, tmp_path):
    lines = sentences(5, 40, 5)
    references = [found[-1].text for found in hopefear.load(model[0]).nbest(lines, 3)]
    options = {
        "model": model[0],
        "source": lines,
        "rounds": 5,
        "output": tmp_path / "w",
        "method": "mira",
    }
    dense, sparse = (hopefear.tune(None, references, **options | x) for x in ({}, {"sparse": ALL}))
    assert sparse.score > dense.score + 3
    output = hopefear.load(model[0], weights=tmp_path / "w").translate(lines)
    assert hopefear.score([each.text for each in output], references).score == sparse.score


@pytest.mark.usefixtures("ambiguous")
def test_train_tunes_word_pairs_on_lists(cli):
    sparse = cli("train src tgt --dev dsrc dref --method mira --sparse f-.e1,f.e --json -o s").json
    assert sparse["score"] > sparse["tuning"]["start"] + 5
    assert any(name.startswith("f.e|") for name in hopefear.load("s").weights)
    assert (
        hopefear.score(cli("translate s -i dsrc").out.splitlines(), "dref").score == sparse["score"]
    )


@pytest.mark.parametrize("same_words", [False, True])
def test_every_update_is_a_true_violation(model, same_words):
    translator, lines = hopefear.load(model[0], pop_limit=4), sentences(6, 60, 6)
    references = [found[-1].text for found in hopefear.load(model[0]).nbest(lines, 8)]
    sources, golds = with_references(translator, lines, references)
    decoding, checked = translator.decoding, 0
    keep, how = EVERY_ITEM if same_words else BEST_OF_GROUPS, Comparison(MAX_VIOLATION, same_words)
    for job, gold in zip(decoding.jobs(sources, keep), golds):
        forest = decoding.decoder.forest(job)
        if found := Violations()(job, forest, gold.forest, how):
            both = (gold.forest, found.gold), (forest, found.wrong)
            right, wrong = (each.edge_scores(job.weights)[edges].sum() for each, edges in both)
            assert wrong - right == pytest.approx(found.amount)
            assert found.amount >= 0
            heads = (x.nodes[x.nodes["last"].searchsorted(edges[0], "right")] for x, edges in both)
            assert len({head.item()[2:] for head in heads}) == 1
            spans = (x.edges[edges][["start", "end"]].tolist() for x, edges in both)
            covered = [{at for span in each for at in range(*span)} for each in spans]
            assert covered[0] == covered[1] or not same_words
            checked += 1
    assert checked > 30


def test_only_violations_converge_under_a_beam_of_one(write):
    """The model prefers `q p` already, but it likes `p` first, so the search loses `q`."""
    write("table", "a ||| p ||| 1", "a ||| q ||| 1")
    unigrams = ["-1 <s>", "-1 </s>", "-1 p", "-2 q"]
    bigrams = ["-0.1 q p", "-3 p q", "-9 p p", "-9 q q"]
    write(
        "lm",
        "\\data\\",
        "ngram 1=4",
        "ngram 2=4",
        "\\1-grams:",
        *unigrams,
        "\\2-grams:",
        *bigrams,
        "\\end\\",
    )
    features = ["PhraseDictionaryMemory name=T num-features=1 path=table", "KENLM name=L path=lm"]
    hopefear.import_system(
        write("ini", "[feature]", *features, "[weight]", "T= 1", "L= 1"), "model"
    )
    settings = MaxViolation(sparse="rule", step=0.05, dense_step=0.01, adaptive=False, min_count=1)
    translator = hopefear.load("model", pop_limit=1, monotone=True, sparse="rule")
    sources, golds = with_references(translator, ["a a"], ["q p"])

    def last_updates(rule):
        perceptron = AveragedPerceptron(translator.model, settings)
        for _ in range(200):
            update = compute_update(
                perceptron.decoding(translator.model, translator.decoding),
                sources,
                golds,
                Comparison(rule),
            )
            perceptron.update(update)
        return dict(zip(["updates", "invalid"], update.counts[1:].tolist()))

    assert last_updates(MAX_VIOLATION) == {"updates": 0, "invalid": 0}
    assert last_updates(STANDARD) == {"updates": 1, "invalid": 1}


@pytest.fixture
def ambiguous(write):
    """`sieht` has two translations, and only the source's last adjective says which."""
    for names, (source, target) in {
        ("src", "tgt"): (SOURCE, TARGET),
        ("dsrc", "dref"): TEST,
    }.items():
        marks = ["ja" if at % 2 else "nein" for at in range(len(source))]
        write(names[0], *(x.replace(" den ", f" {mark} den ") for x, mark in zip(source, marks)))
        write(
            names[1],
            *(x.replace("The", "One") if mark == "ja" else x for x, mark in zip(target, marks)),
        )


@pytest.mark.usefixtures("ambiguous")
@pytest.mark.parametrize("kind", ["phrase", "hiero"])
def test_training_is_the_same_on_any_threads(cli, kind):
    command = f"train src tgt --dev dsrc dref --model {kind} --method maxvio --epochs 2 --folds 2"
    command += " --no-retune --min-count 1"
    results = [cli(command, "--json", "--threads", n, "-o", f"m{n}").json for n in (1, 3)]
    assert model_files(Path("m1")) == model_files(Path("m3"))
    first = results[0]["sparse"]["epochs"][0]
    assert (first["invalid"], first["updates"] > 0) == (0, True)
    assert results[0]["sparse"]["reachability"]["sentences"] > 50
    lines = cli("weights m1 --top 3 --match E|").out.splitlines()
    heaviest = [abs(float(line.split()[1])) for line in lines if "|" in line]
    assert (len(heaviest), heaviest) == (3, sorted(heaviest, reverse=True))
    Path("all").write_text(cli("weights m1 --top 0").out, "utf-8")
    assert cli("translate m1 -i dsrc --weights all").out == cli("translate m1 -i dsrc").out


@pytest.mark.usefixtures("ambiguous")
@pytest.mark.parametrize(
    "options",
    [
        *(f"--update {update} --guard none" for update in UPDATE_NAMES),
        "--guard jackknife-lm",
        "--prefixes --no-same-words --no-limit-gold --margin 0 --dense-step 0.001",
        "--guard jackknife-rules --drop-singletons",
        "--guard leave-one-out --model hiero --features cdec",
    ],
)
def test_every_rule_and_guard_learns_features(cli, options):
    command = "train src tgt -o m --dev dsrc dref --method maxvio --epochs 1 --folds 2 --rounds 1"
    command += " --min-count 1"
    (epoch,) = cli(f"{command} --no-retune --json {options}").json["sparse"]["epochs"]
    assert epoch["features"] > 0
    assert len(hopefear.load("m").model.sparse) > 0
