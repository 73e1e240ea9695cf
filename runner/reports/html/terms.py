"""The page's terms of art. Each is explained once, under the first part that uses it."""

import re
from html import unescape

# A term, the pattern that finds it, and its meaning. A meaning uses only terms that come with it or later here.
TERMS = [
    (
        "Macro-F1",
        r"macro-f1",
        "The score, from 0 to 1. It is high when each class is both found and rarely given wrongly, "
        "and a rare class counts as much as a common one.",
    ),
    ("The paper's model", r"paper's model", "The best of the fine-tuned models that were published with KazSAnDRA."),
    ("Cascade", r"cascade|→", "A cheap system labels every review, and passes those it is unsure of to a dearer one."),
    ("Shots", r"\bshots?\b", "Labelled examples in the prompt. 5-shot means five of them."),
    ("Screened", r"screen(ed)?\b", "Its shots come only from reviews whose text bears out their label."),
    ("Guided", r", guided\b", "Its shots are picked for each review with the help of a trained classifier."),
    ("Similar", r", similar\b", "Its shots are the labelled reviews that are most like the one asked about."),
    ("Calibration", r"calibrat", "Correcting a lean towards some labels, by a shift fitted on validation reviews."),
    ("Seeds", r"\bseeds?\b", "Repeats of a run with other random draws, of examples or of training order."),
    ("Baseline", r"\bbaselines?\b", "A model that is trained on labelled reviews, and not prompted."),
    (
        "Validation",
        r"\bvalidation\b",
        "Labelled reviews kept for making choices, so that the test reviews stay unseen.",
    ),
    (
        "Weighted sample",
        r"weighted samples?",
        "It takes more of the rare classes, and counts each review for as many as it stands for.",
    ),
    ("95% interval", r"\bintervals?\b", "Where the figure would likely lie with endless reviews of the same kind."),
    ("Significant", r"significan", "Too large to be put down to which reviews happened to be scored."),
    ("p", r"\bp (is|has)\b", "How often luck alone would give such a gap. Holm's correction allows for many tests."),
    ("Majority class", r"majority class", "The score of always giving the commonest label."),
    ("Accuracy", r"\baccuracy\b", "The share of reviews that got the right label."),
    ("Precision", r"\bprecision\b", "Of the reviews that were given a label, the share that really have it."),
    ("Recall", r"\brecall\b", "Of the reviews that really have a label, the share that were given it."),
    ("Labels used", r"labels used", "How many labelled reviews it needed, to learn from or to pick examples from."),
    ("Pareto front", r"pareto front", "The systems that no other beats on both axes at once."),
    ("Gold", r"\bgold\b", "The label that the data gives a review, which is taken to be right."),
]


class Glossary:
    def __init__(self) -> None:
        self._left = list(TERMS)

    def new_in(self, html: str) -> list[tuple[str, str]]:
        """The terms of this part that no earlier part had, with their meanings."""
        text, found = unescape(re.sub(r"<(code|pre)>.*?</\1>|<[^>]*>", " ", html)).lower(), []
        for term in list(self._left):
            if re.search(term[1], text):
                self._left.remove(term)
                found.append((term[0], term[2]))
                text += term[2].lower()
        return found
