"""The second pass of a model of single words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from hopefear.search.second_pass.ranking import Passage, Rival, SecondPass, Tokens
from hopefear.search.words.conversions import Conversion, Rescored
from hopefear.search.words.decoder import Answer, Entry, WordDecoder
from hopefear.text.preparation.notation import escaped, surface

CANDIDATES = 20  # of the decoder's, per word


@dataclass(frozen=True)
class WordRescorer:
    second_pass: SecondPass
    decoder: WordDecoder

    def answers(
        self, words: Sequence[str], entries: Mapping[str, Entry], count: int, fills: bool
    ) -> dict[str, list[Answer]]:
        """As `WordDecoder.answers`, but a new word gets a long list and the networks' proposals."""
        decoder, new = self.decoder, [word for word in words if word not in entries]
        found = decoder.answers([word for word in words if word in entries], entries, count, fills)
        found |= decoder.answers(new, {}, max(count, CANDIDATES), True)
        if decoder.copies_unknown:  # which a network cannot
            alphabet = set(decoder.model.source_vocabulary)
            new = [word for word in new if alphabet.issuperset(found[word][0].letters)]
        proposals = self.second_pass.proposals([as_tokens(found[word][0].letters) for word in new])
        join, pairs = decoder.orthography.target.joined, []
        for word, outputs in zip(new, proposals):
            listed = {answer.spelt for answer in found[word]}
            texts = dict.fromkeys(join(map(surface, each)) for each in outputs)
            pairs += [(word, text) for text in texts if text not in listed]
        scored, _ = decoder.forced([word for word, _ in pairs], [text for _, text in pairs])
        for (word, _), answer in zip(pairs, scored):
            found[word].append(decoder.as_written(answer, word))
        return found

    def conversions(
        self,
        lines: Sequence[str],
        cut: Sequence[list[str]],
        answers: Mapping[str, list[Answer]],
        count: int,
    ) -> list[list[Conversion]]:
        """`cut` has each line's gaps and words in turn."""
        second_pass, places = self.second_pass, {word: at for at, word in enumerate(answers)}
        by_tokens = [self._by_tokens(each) for each in answers.values()]
        passages = list(map(_passage, by_tokens))
        of_lines = [[places[word] for word in pieces[1::2]] for pieces in cut]
        pool = max(count, CANDIDATES) if second_pass.outside else count
        ranking = second_pass.rank(passages, of_lines, pool)
        spans = list(pairwise(ranking.starts.tolist()))
        found = [
            Conversion(self.decoder, pieces[::2], [by_tokens[at][x] for at, x in zip(own, outputs)])
            for pieces, own, (first, end) in zip(cut, of_lines, spans)
            for outputs in ranking.outputs[first:end]
        ]
        if second_pass.outside:
            ranking, order = second_pass.with_outside(ranking, lines, [x.text for x in found])
            found = [found[row] for row in order.tolist()]
        totals = map(Rescored, ranking.features.tolist(), ranking.scores.tolist())
        found = [each._replace(rescored=total) for each, total in zip(found, totals)]
        return [found[first:end][:count] for first, end in spans]

    def _by_tokens(self, answers: Sequence[Answer]) -> dict[Tokens, Answer]:
        """Entries that differ only in their capitals are told apart by a further token."""
        spaced, found = self.decoder.orthography.target.spaced, dict[Tokens, Answer]()
        for answer in answers:
            tokens = as_tokens(answer.spelt.split() if spaced else answer.spelt)
            found[(*tokens, answer.text) if tokens in found else tokens] = answer
        return found


def as_tokens(symbols: Sequence[str]) -> Tokens:
    return tuple(map(escaped, symbols))


def _passage(answers: Mapping[Tokens, Answer]) -> Passage:
    best = next(iter(answers.values()))
    rivals = {
        tokens: Rival(None if x.path is None and x is not best else x.score, best.seen - x.seen)
        for tokens, x in answers.items()
    }
    # The networks have nothing to choose for a term, a protected span or most words of the table.
    return Passage(as_tokens(best.letters) if len(answers) > 1 else (), rivals)
