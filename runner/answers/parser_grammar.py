"""Which label a sketch gives (see parser_symbols.py).

First every mention that asserts nothing is taken out; then those that remain are heard from the plainest kind down.
Every repeat in a pattern is bounded or anchored, so the time is linear in the length of the reply.
"""

import re
from collections.abc import Callable

from runner.answers.parser_symbols import (
    ALTHOUGH,
    AND,
    ANSWER,
    ASIDE,
    BRACKET,
    BUT,
    CLOSING_VERB,
    COLON,
    COMMA,
    CUE,
    DASH,
    FILLER,
    FINAL,
    FROM,
    HALF,
    HYPHEN,
    IF,
    LINE,
    MENTION,
    NOT,
    NOT_BEFORE,
    NUMBER,
    OF,
    OR,
    OTHER_NUMBER,
    QUESTION,
    QUOTE,
    RATINGS,
    RETRACTION,
    REVIEW,
    SIDE_SCORE,
    SLASH,
    SO,
    STAR,
    STOP,
    SURE,
    SURE_INVALID,
    TEN,
    TO,
    TOPIC,
    UNIT,
    VERB,
    VERY,
    WEAK,
    WEAK_INVALID,
    WORD,
    ZERO,
)

_Rule = tuple[str, str | Callable[[re.Match[str]], str]]

_SENTENCE_END = LINE + STOP + QUESTION
_CLAUSE_END = _SENTENCE_END + COMMA + COLON + DASH + BRACKET + BUT + SO + AND + ALTHOUGH + IF
_NAME = ANSWER + CUE + FINAL
_SUBJECT = _NAME + REVIEW + TOPIC
_PADDING = f"[{FILLER}{OF}{TO}{RETRACTION}]{{0,6}}"
_KNOWN = f"[{FILLER}{OF}{TO}{VERB}{RETRACTION}{_SUBJECT}]{{0,10}}"
_IN_CLAUSE = f"[^{_CLAUSE_END}]"
_AFTER_LABEL = _CLAUSE_END.replace(COLON, "").replace(IF, "") + CLOSING_VERB + ASIDE
# What shows that a mention is the whole answer, and not the start of "2 weeks" or "positive aspects".
_COMPLETE = f"(?=[{_SUBJECT}]{{0,2}}(?:{FILLER}?[{_AFTER_LABEL}]|{WORD}{COLON}))"
_LABEL = f"([{MENTION}]){_COMPLETE}"
_SCALE = f"{OF}{FILLER}?"


def _sure(number: str) -> str:
    return SURE[int(number) - 1] if number in RATINGS else SURE_INVALID


def _fraction(found: re.Match[str]) -> str:
    return _sure(found["part"]) if found["whole"] == "5" else SURE_INVALID


def _one_or_neither(found: re.Match[str]) -> str:
    mentions = [mention for mention in found[0] if mention in MENTION]
    agree = len({mention.upper() for mention in mentions}) == 1
    return min(mentions) if agree else SURE_INVALID if min(mentions) in SURE else WEAK_INVALID


def _silenced(found: re.Match[str]) -> str:
    return re.sub(f"[{MENTION}]", WORD, found[0])


def _rewriter(*rules: _Rule) -> Callable[[str], str]:
    compiled = [(re.compile(pattern), replacement) for pattern, replacement in rules]

    def rewrite(sketch: str) -> str:
        for pattern, replacement in compiled:
            sketch = pattern.sub(replacement, sketch)
        return sketch

    return rewrite


_without_quotations = _rewriter(
    (f"{QUOTE}([^{QUOTE}{LINE}]{{0,200}}){QUOTE}", lambda found: WORD if WORD in found[1] else found[1]),
    (QUOTE, ""),
    (f"{LINE}[{LINE}{DASH}{COLON}]+", LINE),  # blank lines, bullets and table borders
    (f"{COLON}{COLON}+", COLON),
)
_read_numbers = _rewriter(
    (f"[{NUMBER}{SURE}]{UNIT}?[{AND}{FILLER}]{{0,2}}{HALF}", OTHER_NUMBER),
    (f"(?<=[{NUMBER}]){HYPHEN}?[{UNIT}{STAR}]", UNIT),
    (  # the scale itself: 1-5, 1 (worst) to 5, 1-ден 5-ке
        f"1{UNIT}?(?:{BRACKET}[^{BRACKET}]{{1,4}}{BRACKET})?[{TO}{HYPHEN}{DASH}{FROM}{AND}]5{UNIT}?(?![{SLASH}])",
        CUE,
    ),
    (f"5{UNIT}{WORD}{{1,2}}(?={FILLER}{{0,3}}[{NUMBER}{COLON}{COMMA}])", CUE),  # "on a 5-point scale, ..."
    (f"(?P<part>[{NUMBER}]){UNIT}?(?:{SLASH}|{FILLER}?{_SCALE})(?P<whole>[{NUMBER}])[{UNIT}{STAR}]?", _fraction),
    (f"(?P<whole>[{NUMBER}]){UNIT}?{FROM}(?P<part>[{NUMBER}]){UNIT}?", _fraction),
    (f"{BRACKET}{FILLER}?{_SCALE}5{UNIT}?{BRACKET}|{FILLER}{_SCALE}5{UNIT}?", ""),
    (f"([{NUMBER}]){UNIT}", lambda found: _sure(found[1])),
    (f"(?:^{LINE}|(?<=[{_NAME}]{COLON})){STAR}(?=[{LINE}{STOP}]*$)", LINE + SURE[0]),
    (STAR, ""),
    (f"[{NUMBER}]", lambda found: _sure(found[0]).lower()),
    (UNIT, CUE),
)
_ANOTHER_SCALE = re.compile(
    f"[{ZERO}1][{TO}{HYPHEN}{DASH}{FROM}]{TEN}(?!{WORD}{_IN_CLAUSE})|{TEN}{UNIT}{WORD}"
    f"|[{BRACKET}{LINE}{COMMA}]{FILLER}?{OF}{TEN}"
)
_asserted_only = _rewriter(
    (f"{VERY}[{MENTION}]", WEAK_INVALID),
    (f"{SIDE_SCORE}[{_NAME}]", WORD),
    (  # 3-4, "4, or maybe 5", "positive and negative"
        f"[{MENTION}](?:[{COMMA}{BRACKET}]?[{OR}{AND}{TO}{SLASH}{HYPHEN}]{FILLER}{{0,3}}[{MENTION}])+",
        _one_or_neither,
    ),
    (f"(?<=[{NOT}]){HYPHEN}", ""),
    (f"[{NOT}{IF}{ALTHOUGH}]{_IN_CLAUSE}+", _silenced),
    (f"{NOT}{FILLER}?{COMMA}{IF}", NOT),
    (f"(?<!{_IN_CLAUSE}){_IN_CLAUSE}+{NOT_BEFORE}", _silenced),
    (f"[{MENTION}](?={COMMA}?{IF}|[{COLON}{DASH}][{NOT}{NOT_BEFORE}][{_CLAUSE_END}]|[{_SUBJECT}]?{QUESTION})", WORD),
    (  # "4, 5", "4, maybe 5", "★★★ (4/5)"
        f"[{MENTION}](?:[{COMMA}{BRACKET}{DASH}]?{FILLER}{{0,2}}[{MENTION}]{_COMPLETE})+",
        _one_or_neither,
    ),
    (f"{SURE_INVALID}(?={COMMA}?[{BUT}{VERB}]{_KNOWN}[{SURE}])", WORD),  # "mixed, but mostly positive"
    (f"[{SURE_INVALID}{WEAK_INVALID}](?={COLON}[{MENTION}])", CUE),  # "positive or negative: negative"
)

_STEP = re.compile(f"(?<=[{LINE}{STOP}{COLON}])([{NUMBER}{WEAK}])[{STOP}{BRACKET}{DASH}{COLON}](?=[^{LINE}])")
_ECHO = re.compile(f"{LINE}{WORD}?{REVIEW}[{NUMBER}{ASIDE}]?{COLON}(?![{FILLER}]?[{SURE}{NUMBER}]{UNIT}?{STOP}?{LINE})")
_ANSWER_LINE = re.compile(f"{ANSWER}(?:{BRACKET}[^{BRACKET}]{{1,8}}{BRACKET})?[{COLON}{DASH}]")

_LINK = f"(?:{_IN_CLAUSE}|{BRACKET}){{0,10}}?[{COLON}{DASH}{HYPHEN}]{LINE}?{BRACKET}?{_PADDING}"
_FINAL = re.compile(f"{FINAL}(?:[{ANSWER}{CUE}]{{0,2}}{COLON}{LINE}?|[{ANSWER}{CUE}]{{1,2}}{DASH}?){_PADDING}{_LABEL}")
_DECLARED = re.compile(f"(?:[{_NAME}]{_LINK}|[{LINE}{STOP}{QUESTION}]{BRACKET}?[{_NAME}]?){_LABEL}")
_STATED = re.compile(
    f"(?:[{_CLAUSE_END.replace(COLON, '')}]{_KNOWN}|[{_SUBJECT}{VERB}]{COLON}?{_PADDING}"
    f"|[{VERB}{CUE}]{_IN_CLAUSE}{{1,8}}{FILLER}{COLON}?){_LABEL}|([{MENTION}])[{_SUBJECT}]?{CLOSING_VERB}"
)
_IN_PASSING = re.compile(
    f"(?:([{SURE}])(?:{_COMPLETE}|(?=[{_SUBJECT}{COLON}]))|(?<=^{LINE})([{WEAK}]){COLON}(?![{MENTION}]))"
    f"(?![^{_SENTENCE_END}]{{0,40}}{BUT})"
)


def read_sketch(sketch: str, *, cut_off: bool, reasons_first: bool, refuses: bool) -> int | None:
    """The index of the label that the reply gives, if it gives exactly one."""
    if cut_off:
        sketch = re.sub(f"[{NUMBER}][{STOP}{COMMA}{DASH}]$", WORD, sketch)  # 4.5 or 3-4 may have been coming
    sketch = _without_quotations(sketch + LINE)
    if _ANOTHER_SCALE.search(sketch):
        return None
    for part in _before_each_echo(sketch):
        if reasons_first:
            heard = _conclusion(part, cut_off=cut_off)
        else:
            heard = _verdicts(_mentions(part, steps=cut_off), cut_off=cut_off, in_passing=not refuses)
        if heard:
            index = SURE.index(heard.pop())
            return None if heard or SURE[index] == SURE_INVALID else index
    return None


def _before_each_echo(sketch: str) -> list[str]:
    """A model may repeat the review before it answers, or go on to make up more reviews and answer those."""
    opening, *echoes = _ECHO.split(sketch, maxsplit=2)
    return [opening + LINE, *(LINE + echo.lstrip(LINE).partition(LINE)[2] + LINE for echo in echoes[:1])]


def _mentions(sketch: str, *, steps: bool, always: bool = False) -> str:
    """`steps`: a lone "1." may be the start of a list. `always`: so may any number."""
    numbers = {step[1] for step in _STEP.finditer(sketch)}
    if always or {"1", "2"} <= numbers or {"a", "b"} <= numbers or (steps and numbers == {"1"}):
        sketch = _STEP.sub(lambda step: step[0] if sketch[step.start() - 1] == COLON else "", sketch)
    return _asserted_only(_read_numbers(sketch))


def _heard(pattern: re.Pattern[str], sketch: str) -> list[str]:
    return [found[found.lastindex or 0].upper() for found in pattern.finditer(sketch)]


def _verdicts(sketch: str, *, cut_off: bool, in_passing: bool) -> set[str]:
    """The labels given in the plainest way that the reply uses."""
    if final := _heard(_FINAL, sketch):
        return {final[-1]}
    declared = set(_heard(_DECLARED, sketch))
    stated = set(_heard(_STATED, sketch[:-1].rstrip(LINE) if cut_off else sketch))  # "емес" may have been coming
    if declared or stated:
        return declared | stated if RETRACTION in sketch else declared or stated
    if in_passing and not cut_off and (passing := set(_heard(_IN_PASSING, sketch))):
        return passing | (set(sketch) & set(SURE[:-1]))
    return set()


def _conclusion(sketch: str, *, cut_off: bool) -> set[str]:
    """What a reply that reasons first ends by saying."""
    *reasoning, answer = _ANSWER_LINE.split(sketch)
    if reasoning:
        heard = _verdicts(_mentions(LINE + answer, steps=cut_off), cut_off=cut_off, in_passing=True)
        return heard or {SURE_INVALID}
    if cut_off:
        return set()
    sketch = _mentions(sketch, steps=True, always=True)
    last_line = LINE + sketch.rstrip(LINE).rpartition(LINE)[2] + LINE
    return _verdicts(last_line, cut_off=False, in_passing=True) or set(_heard(_FINAL, sketch)[-1:])
