"""The typed contents of a run folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct

from runner.exchange import Usage
from runner.tasks import Label

FORMAT_VERSION = 2
Status = Literal["ok", "unparseable", "empty", "cut_off", "refused", "failed", "not_run"]
UNANSWERED: tuple[Status, ...] = ("failed", "not_run")


class Prediction(Struct, gc=False):
    """One line of predictions.jsonl."""

    id: str
    gold: Label | None
    prediction: Label | None
    status: Status = "ok"  # of the last reply, even where the majority fallback gave a label
    answer: str | None = None
    probabilities: dict[str, float] | None = None  # keyed by str(label); after calibration
    raw_probabilities: dict[str, float] | None = None  # before it, in a calibrated run
    confidence: float | None = None  # the chance that the label is right, where that was fitted
    label_mass: float | None = None  # how much probability the model put on the labels together
    fallback: bool = False  # the first reply had no label, and the policy stepped in
    first_answer: str | None = None  # that reply, when the review was asked again
    escalated: bool = False  # a cascade sent it on to its dear part
    shortened: bool = False
    text: str = ""  # as written, whatever the system read
    domain: str = ""
    form: str = ""
    cost_usd: float | None = None
    seconds: float = 0.0
    opening: int | None = None  # the prompt as sent is this entry of prompts.json...
    question: str | None = None  # ...with this appended to its last message


class WeightedPrediction(Prediction):
    """One line of a --margin run."""

    weight: float = 1.0  # how many of the split's reviews it stands for


class Sample(Struct):
    """What a --margin run drew its reviews from. The lists are by gold class, in the task's order."""

    split_digest: str  # the reviews_digest of a run on the whole split
    sizes: list[int]  # in the split
    scored: list[int]
    rounds: int

    @property
    def is_weighted(self) -> bool:
        return self.scored != self.sizes

    @property
    def weights(self) -> list[float]:
        return [size / scored if scored else 1.0 for size, scored in zip(self.sizes, self.scored, strict=True)]

    def describes(self, reviews: int, classes: int) -> bool:
        pairs = zip(self.scored, self.sizes, strict=False)
        possible = all(0 < scored <= size or scored == size == 0 for scored, size in pairs)
        return possible and (len(self.sizes), len(self.scored), sum(self.scored)) == (classes, classes, reviews)


class ClassScore(Struct):
    label: Label
    precision: float
    recall: float
    f1: float
    true_share: float
    predicted_share: float


class Score(Struct):
    n: int
    macro_f1: float
    macro_f1_interval: tuple[float, float]
    accuracy: float
    macro_precision: float
    macro_recall: float
    labels: list[Label]
    # Rows are gold and columns predicted, in the order of `labels`. A --margin run's are weighted.
    confusion: list[list[int | float]]
    unread: list[int | float]  # per gold class, the answers that gave no label
    per_class: list[ClassScore]
    mean_absolute_error: float | None = None  # for ordered tasks of over two labels; over answers with a label
    quadratic_kappa: float | None = None


class Slice(Struct):
    name: str
    n: int
    macro_f1: float
    macro_f1_interval: tuple[float, float]
    accuracy: float


class Cost(Struct):
    """What the predictions cost to produce, whenever they were produced. None is unknown, never free."""

    usd: float | None = None
    usd_per_1000: float | None = None
    tokens: Usage | None = None
    seconds: float | None = None
    device_seconds: float | None = None
    reviews_per_second: float | None = None
    prefix_cache_share: float | None = None


class Invocation(Struct):
    """What the command that last wrote the folder did and paid."""

    requests: int = 0
    from_cache: int = 0
    paid_usd: float | None = None
    unconfirmed_usd: float = 0.0  # the worst case of requests that may have been billed without a reply
    seconds: float = 0.0


class Calibration(Struct):
    reviews: int
    biases: list[float]  # added to the log-probabilities, in the task's label order
    weights: list[float]  # one per joined run; [1] for a single system
    cross_fitted: bool = False
    macro_f1_before: float | None = None
    cost: Cost | None = None


class Confidence(Struct):
    """How log-probabilities become the chance that a label is right."""

    reviews: int
    weights: list[float]  # one per part
    biases: list[float]  # one per class
    bends: list[list[float]]  # per predicted class: the log-odds' weights for 1, log c and -log(1 - c)


class CascadeFit(Struct):
    threshold: float  # a review goes on to the dear part if the cheap one's top probability is lower
    reviews: int
    kept: Confidence | None  # for the cheap part's labels
    sent: Confidence | None  # for the dear part's, from the answers of both
    cross_fitted: bool = False
    share: float = 0.0  # of the scored reviews, those that were sent


class Unsure(Struct):
    minimum: float
    share: float  # of the reviews, those with a label whose confidence is lower
    accuracy: float | None  # of the other labels, if there are any


class Training(Struct):
    examples: int  # distinct labelled reviews
    seconds: float
    validation_examples: int = 0  # labels read for early stopping
    model_folder: str | None = None
    details: dict[str, Any] = {}


class Fallback(Struct):
    policy: str
    touched: int
    macro_f1_without: float | None


class Summary(Struct, kw_only=True):
    """metrics.json, where the fields of `score` stand at the top level."""

    format_version: int = FORMAT_VERSION
    name: str
    task: str
    score: Score | None  # None until every review has an answer
    n: int
    statuses: dict[str, int]
    stopped: str | None = None  # why an incomplete run ended
    is_part: bool = False  # the system has predictions for only some of the reviews
    sample: Sample | None = None  # with --margin
    reviews_digest: str  # equal for runs on the same reviews and gold labels
    system_digest: str  # equal for one system's runs on different reviews
    contents: dict[str, str] = {}  # digests of what the settings only name (template, pool, weights), for any seed
    cost: Cost
    invocation: Invocation
    labels_used: int | None  # shots or their pool, training and calibration; None if unknown
    shortened: int = 0
    shots_sent: tuple[int, int] | None = None  # the fewest and the most in a prompt, after any shortening
    replies_with_thought: int | None = None  # whatever --thinking asked for; None for a system with no replies
    label_mass: float | None = None
    fallback: Fallback | None = None
    calibration: Calibration | None = None
    confidence: Confidence | None = None
    cascade: CascadeFit | None = None
    unsure: Unsure | None = None  # with --min-confidence
    training: Training | None = None
    slices: dict[str, list[Slice]] = {}  # by "domain", "length" and "form"
    notes: list[str] = []  # how a user's file was read
    warnings: list[str] = []
    engine: dict[str, Any] = {}  # of the engine that produced the replies: device, batch size, versions
    versions: dict[str, str] = {}
    hardware: dict[str, Any] = {}
    created: str = ""

    @property
    def is_weighted(self) -> bool:
        return bool(self.sample and self.sample.is_weighted)

    @property
    def split_digest(self) -> str:
        """Equal for runs whose figures are for the same reviews, whether they scored them all or a weighted sample."""
        return self.sample.split_digest if self.sample else self.reviews_digest


def gives_score(predictions: Sequence[Prediction], score: Score, sample: Sample | None) -> bool:
    """Whether they have the score's confusion counts, and the sample's weights."""
    weights = dict(zip(score.labels, sample.weights if sample else [1] * len(score.labels), strict=True))
    if sample and not set(map(attrgetter("gold", "weight"), predictions)) <= weights.items():
        return False
    counts = Counter(map(attrgetter("gold", "prediction"), predictions))
    return all(
        [counts[gold, predicted] * weights[gold] for predicted in (*score.labels, None)] == [*row, unlabelled]
        for gold, row, unlabelled in zip(score.labels, score.confusion, score.unread, strict=True)
    )


def unanswered(statuses: Mapping[str, int]) -> int:
    """How many reviews have no reply yet."""
    return sum(statuses.get(status, 0) for status in UNANSWERED)


def unread(statuses: Mapping[str, int]) -> int:
    """How many replies came and gave no label."""
    return sum(count for status, count in statuses.items() if status != "ok" and status not in UNANSWERED)


def mostly_unread(statuses: Mapping[str, int]) -> bool:
    return unread(statuses) > statuses.get("ok", 0)
