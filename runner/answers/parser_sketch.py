"""From the text of a reply to its sketch (see parser_symbols.py)."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from runner.answers import parser_symbols as s
from runner.answers.parser_vocabulary import MAYBE_POSITIVE, NEGATIVE, NEITHER, POSITIVE, ending_meanings, meanings
from runner.data.folding import fold

_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        ("[\ufe0e\ufe0f\u20e3\u200b-\u200d\ufeff\u0307]", ""),
        ("[’ʼ]", "'"),
        (r"<(answer|rating|score|label|sentiment)>|\\(?:boxed|fbox)\b", "\nanswer: "),
        (r"<\|[^<>\n]{1,30}>|</?[a-z_]{1,20} ?/?>|```[a-z]*", "\n"),
        (r"\\(?:text|math)[a-z]*|\\[()\[\]]", " "),
        (r"\bth(?:is|at) one\b(?![ -]star)", "this"),
        (r"\bn/a\b", "unknown"),
        (r"\b(?:on )?second thoughts?\b", "wait"),
        (r"\banything but\b", "not"),
        (r"-+>|=>|→", ":"),
    ]
]
_LETTERS = r"[^\W\d_]+(?:'[^\W\d_]+)*"
_TOKEN = re.compile(
    rf"(?P<number>(?:(?<![\w)*\"'-])[-−–.])?\d+(?:[.,]\d+)*)(?:-(?P<ending>{_LETTERS}))?"
    rf"|(?P<word>{_LETTERS})|(?P<stars>[★⭐🌟☆✩](?: ?[★⭐🌟☆✩])*)|(?P<hyphen>(?<=\w)-(?=\w))|\n|\S"
)
_MARKS = {
    mark: symbol
    for symbol, marks in {
        s.LINE: "\n\r{}",
        s.STOP: ".!。",
        s.QUESTION: "?",
        s.COMMA: ",;",
        s.COLON: ":=|",
        s.DASH: "-–—−",
        s.SLASH: "/⁄",
        s.BRACKET: "()",
        s.QUOTE: '"«»“”„',
        s.WORD: "%+₸₽€<×≠",
        s.OR: "~",
    }.items()
    for mark in marks
}
_POLARITIES = {NEGATIVE: s.SURE[0], POSITIVE: s.SURE[1], MAYBE_POSITIVE: s.WEAK[1], NEITHER: s.SURE_INVALID}
_USUAL_NUMBERS = {0.0: s.ZERO, 10.0: s.TEN, 100.0: s.TEN} | {float(rating): rating for rating in s.RATINGS}


def normalize(text: str) -> str:
    """Lower case, with markup and typographic variants taken out."""
    text = unicodedata.normalize("NFKC", text).lower()
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    text = text.strip()
    wholly_quoted = text[:1] in '"«“' and sum(_MARKS.get(mark) == s.QUOTE for mark in text) == 2
    return text[1:-1] if wholly_quoted and _MARKS.get(text[-1:]) == s.QUOTE else text


def _value(number: str) -> float | None:
    number = number.replace("−", "-").replace("–", "-")
    return float(number.replace(",", ".")) if re.fullmatch(r"-?(?:0|[1-9]\d{0,5})(?:[.,]0{1,2})?", number) else None


@dataclass
class Sketcher:
    """Sketches the replies to one template."""

    polarity: bool  # the task: else 1-5
    numbers: dict[float, str] = field(default_factory=dict)  # the template's own, where they are not the usual 1-5
    phrases: dict[tuple[str, ...], str] = field(default_factory=dict)  # its own words, as written and folded

    def learn(self, words: Mapping[int, str]) -> None:
        """Take these words, by the index of their label, over whatever they would otherwise mean."""
        spellings = {index: tuple(t[0] for t in _TOKEN.finditer(normalize(word))) for index, word in words.items()}
        folded = {index: tuple(map(fold, tokens)) for index, tokens in spellings.items()}
        for index, tokens in spellings.items():
            if (value := _value("".join(tokens))) is not None:
                self.numbers[value] = s.WEAK[index]
            elif tokens:
                self.phrases[tokens] = s.WEAK[index]
                if list(folded.values()).count(folded[index]) == 1:
                    self.phrases.setdefault(folded[index], s.WEAK[index])

    def sketch(self, text: str) -> str:
        """Of normalized text. It begins with a line break, so that every line does."""
        return s.LINE + "".join(self._symbols(list(_TOKEN.finditer(text))))

    def _symbols(self, tokens: list[re.Match[str]]) -> Iterator[str]:
        position = 0
        while position < len(tokens):
            length, symbol = self._own_phrase(tokens, position) or (1, self._symbol(tokens[position]))
            position += length
            yield symbol

    def _own_phrase(self, tokens: list[re.Match[str]], start: int) -> tuple[int, str] | None:
        for length in sorted(set(map(len, self.phrases)), reverse=True):
            written = tuple(token[0] for token in tokens[start : start + length])
            if symbol := self.phrases.get(written) or self.phrases.get(tuple(map(fold, written))):
                following = "".join(self._symbol(token) for token in tokens[start + 1 : start + 2] if token["word"])
                # The label "A" is an article in "a good one", and the label "no" a denial in "no idea".
                is_grammar = length == 1 and self._symbol(tokens[start]) in (s.FILLER, s.NOT)
                if not (is_grammar and following not in ("", s.OR, s.AND, s.SO)):
                    return len(written), symbol
        return None

    def _symbol(self, token: re.Match[str]) -> str:
        if token["number"]:
            ending = ending_meanings(token["ending"]) if token["ending"] else ()
            return self._number(_value(token["number"])) + "".join(map(self._meaning, ending))
        if token["word"]:
            return "".join(map(self._meaning, meanings(token["word"])))
        if token["stars"]:
            return s.ASIDE if self.polarity or self.numbers else _stars(token["stars"])
        return s.HYPHEN if token["hyphen"] else _MARKS.get(token[0], "")

    def _meaning(self, meaning: str) -> str:
        if meaning in _POLARITIES:
            other = s.WORD if meaning == MAYBE_POSITIVE else s.ASIDE
            return _POLARITIES[meaning] if self.polarity else other
        if meaning == s.VERY and (self.polarity or not self.phrases):
            return s.FILLER  # it changes a label only where the labels are degrees, such as "very good"
        return self._number(float(meaning)) if meaning.isdigit() else meaning

    def _number(self, value: float | None) -> str:
        if self.numbers:
            return s.WEAK_INVALID if value is None else self.numbers.get(value, s.WEAK_INVALID)
        if self.polarity:
            return s.ASIDE
        return s.OTHER_NUMBER if value is None else _USUAL_NUMBERS.get(value, s.OTHER_NUMBER)


def _stars(signs: str) -> str:
    hollow = signs.count("☆") + signs.count("✩")
    filled = len(signs.replace(" ", "")) - hollow
    if filled + hollow == 1:
        return s.STAR
    on_the_scale = 1 <= filled <= 5 and (not hollow or filled + hollow == 5)
    return s.SURE[filled - 1] if on_the_scale else s.SURE_INVALID
