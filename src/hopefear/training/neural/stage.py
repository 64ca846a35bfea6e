"""The stage of `train` that adds networks to a tuned model, and tunes its second pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hopefear.errors import note
from hopefear.lists.weights import Weights
from hopefear.models.model import Model
from hopefear.models.neural.stored import Networks
from hopefear.options.search import SearchOptions
from hopefear.search.second_pass.loading import second_pass_for
from hopefear.search.second_pass.weights import of_both_passes, starting_weights
from hopefear.search.second_pass.words import as_tokens
from hopefear.search.source import Sources
from hopefear.search.words.translator import translator_for
from hopefear.text.orthography import Orthography
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus
from hopefear.training.holding_out import HeldOut
from hopefear.training.neural.fitting import Bitext, Fitting
from hopefear.training.plan import Plan
from hopefear.tuning.learning import Request
from hopefear.tuning.results import Tuning
from hopefear.tuning.with_second_pass import tune_second_pass

# With this share of the pairs held out, the networks are trained again on all, if there is time.
_MANY_HELD_OUT = 0.05


class Addition(NamedTuple):
    networks: Networks
    weights: Weights  # the second pass's
    tuning: Tuning | None

    def to(self, model: Model) -> Model:
        weights = of_both_passes(model.weights, self.weights)
        return replace(model, networks=self.networks, weights=weights)


@dataclass(frozen=True)
class NeuralStage:
    plan: Plan
    splits: bool  # tokens into subwords

    def run(
        self, model: Model, request: Request, held: HeldOut | None, part: Bitext, whole: Bitext
    ) -> Addition:
        """The model has learnt from `part`, which is the `whole` corpus without what is `held`."""
        plan, minutes = self.plan, self.plan.neural_minutes
        assert minutes is not None
        fitting = Fitting(request.seed, request.workers, self.splits)
        checks = held and _tokenised(model, held)
        networks, schedule = fitting.run(part, checks, minutes, plan.work.of_stage("networks.npz"))
        model, tuning = replace(model, networks=networks), None
        weights = starting_weights(model)
        if held:
            second_pass = second_pass_for(model, request.workers, weights)
            translator = translator_for(model, request.workers, second_pass=second_pass)
            tuning = tune_second_pass(request, translator, *held)
        if len(part[0]) <= (1 - _MANY_HELD_OUT) * len(whole[0]) and 2 * schedule.minutes <= minutes:
            note("training the networks again, on all pairs")
            checkpoint = plan.work.of_stage("networks.whole.npz")
            networks, _ = fitting.run(whole, None, schedule, checkpoint)
        return Addition(networks, tuning.weights if tuning else weights, tuning)


def in_symbols(orthography: Orthography, pairs: Sequence[tuple[str, str]]) -> Bitext:
    """Pairs of single words, as the networks of a word model read them."""
    source, target = (
        Corpus.of(Texts.of(" ".join(as_tokens(script.symbols(word))) for word in words))
        for script, words in zip((orthography.source, orthography.target), zip(*pairs))
    )
    return source, target


def _tokenised(model: Model, held: HeldOut) -> Bitext:
    sources, targets = held.source.texts, held.references[0].texts
    if model.transducer:
        return in_symbols(Orthography.restored(model.orthography), list(zip(sources, targets)))
    speller = Sources.of(model, sources, SearchOptions()).speller
    tokens = model.source_text.encode_source(speller.lines)
    return Corpus.of(tokens), Corpus.of(speller.encoded(targets))
