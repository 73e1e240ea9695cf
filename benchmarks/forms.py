"""How well `writing_form` agrees with model-labelled KazSAnDRA reviews: python -m benchmarks.forms

forms_labels.csv holds the ids of `random.Random(0).sample(reviews, 300)` of the SC validation set. A model labelled
them from their text alone, after the detector's word lists had been fixed on training reviews that are in no
validation or test set. Keep it that way: a word added because of one of these reviews spoils the measurement.
The same model wrote the lists.
"""

import csv
import time
from pathlib import Path

from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from runner.data.datasets.kazsandra import published_reviews
from runner.data.forms import FORMS, writing_form


def labelled_forms() -> dict[str, str]:
    with Path(__file__).with_name("forms_labels.csv").open(encoding="utf-8", newline="") as file:
        return {row["id"]: row["form"] for row in csv.DictReader(file)}


def main() -> None:
    reviews = published_reviews("sc", "valid")
    started = time.process_time()
    detected = {review.id: writing_form(review.text) for review in reviews}
    microseconds = (time.process_time() - started) / len(reviews) * 1e6
    labelled = labelled_forms()
    forms = [form for form in FORMS if form in labelled.values()]
    scores = precision_recall_fscore_support(list(labelled.values()), [detected[id_] for id_ in labelled], labels=forms)
    print("| Form | Labelled | Precision | Recall | Detected in all of SC validation |\n|---|--:|--:|--:|--:|")
    for form, precision, recall, _, count in zip(forms, *scores, strict=True):
        share = list(detected.values()).count(form) / len(reviews)
        print(f"| {FORMS[form]} | {count} | {precision:.2f} | {recall:.2f} | {share:.1%} |")
    agreement = binomtest(sum(detected[id_] == form for id_, form in labelled.items()), len(labelled))
    low, high = agreement.proportion_ci()
    print(f"\nAccuracy {agreement.statistic:.1%} (95% interval {low:.1%} to {high:.1%}) on {len(labelled)} reviews.")
    print(f"{microseconds:.1f} microseconds of CPU time a review.")


if __name__ == "__main__":
    main()
