"""Every setting of a run, declared once. Flags, YAML keys and Python keywords all come from here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

if TYPE_CHECKING:
    from runner.tasks import Task

LOCAL = ("vllm", "transformers")
API = ("openai",)
LLM = (*LOCAL, *API, "custom")
MODELS = (*LLM, "baseline")
COMPOSITE = ("combine", "cascade")
# Each kind of system, by its `backend`, with what opens it from a spec and the command's resources.
KINDS = {
    **dict.fromkeys(LLM, "runner.systems.llm.system:LlmSystem"),
    "baseline": "runner.systems.baselines.catalog:open_baseline",
    "file": "runner.systems.imported:ImportedSystem",
    "combine": "runner.systems.combination:Combination",
    "cascade": "runner.systems.cascade:Cascade",
}
EVERY = KINDS.keys()
BUILT_IN = ("kazsandra", "sample")  # any other --data or --pool is a file

Train = Literal["rus", "ib", "ros"]
Text = Literal["raw", "cleaned", "latin", "russian-letters", "cyrillic"]

# "system" settings change the predictions, "reviews" which reviews are scored, "how" neither.
Role = Literal["system", "reviews", "how"]


@dataclass(frozen=True)
class About:
    help: str
    backends: Collection[str]
    role: Role
    minimum: float | None = None
    metavar: str | None = None
    maximum: float | None = None


FRACTION: dict[str, Any] = {"minimum": 0, "maximum": 1}


def setting(default: Any, backends: Collection[str], role: Role, help: str, **more: Any) -> Any:
    metadata = {"about": About(help, backends, role, **more)}
    if callable(default):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    backend: str = setting("", EVERY, "system", "What runs the model; openai is any compatible server.")
    model: str = setting("", MODELS, "system", "An alias, a hub id, a folder or an API model name.", metavar="NAME")
    task: str = setting(
        "pc", EVERY, "reviews", "pc: polarity; pc3: with neutral; sc: the 1-5 score; or a task file.", metavar="TASK"
    )

    shots: int = setting(0, LLM, "system", "Examples in each prompt, in all.", minimum=0, metavar="K")
    select: Literal["balanced", "random", "similar", "guided"] = setting(
        "balanced", LLM, "system", "One set with even classes, or a random one; or neighbours, plain or svm-guided."
    )
    screen: bool | None = setting(
        None, LLM, "system", "Take shots only from reviews that bear out their label. Default: on, unless random."
    )
    neighbours: int | None = setting(
        None, LLM, "system", "Retrieved shots that are the review's own; the rest are shared.", minimum=1, metavar="K"
    )
    shot_order: Literal["picked", "reversed", "ascending", "descending"] = setting(
        "picked", LLM, "system", "As picked (shuffled, or the nearest last), the reverse of that, or by label."
    )
    prompt: str = setting("en", LLM, "system", "A bundled template's name, or a Jinja2 file.", metavar="NAME")
    answer: Literal["logprobs", "constrained", "text"] | None = setting(
        None, LLM, "system", "How the label is read. Default: logprobs locally or with --calibrate, text on APIs."
    )
    fallback: Literal["retry", "miss", "majority"] = setting(
        "retry", LLM, "system", "For a reply with no label: ask once more, count a miss, or give the majority class."
    )
    text: Text | None = setting(
        None, MODELS, "system", "As written, cleaned as in the paper, or respelled. Default: raw; cleaned for encoders."
    )
    seed: int = setting(0, MODELS, "system", "Seed for shots, sampling and training.", minimum=0)
    calibrate: int = setting(
        0, (*MODELS, *COMPOSITE), "system", "Fit a bias per class on N validation reviews.", minimum=0, metavar="N"
    )

    data: str = setting("kazsandra", EVERY, "reviews", "kazsandra, sample (bundled), or your file.", metavar="SOURCE")
    split: Literal["test", "valid"] = setting("test", EVERY, "reviews", "The split to score.")
    limit: int | None = setting(
        None, EVERY, "reviews", "Score a stratified sample of N; with --margin, at most N.", minimum=1, metavar="N"
    )
    margin: float | None = setting(
        None, EVERY, "reviews", "Score only as many as a 95% interval of ±M needs.", minimum=0, metavar="M"
    )
    sample_seed: int = setting(0, EVERY, "reviews", "Seed for the --limit or --margin sample.", minimum=0)
    pool: str | tuple[str, ...] | None = setting(
        None, MODELS, "system", "Shots or training data: your file, kazsandra or sample. Repeatable.", metavar="SOURCE"
    )
    data_dir: str | None = setting(
        None, EVERY, "how", "A folder with the KazSAnDRA zips (or KAZSANDRA_DIR). Default: download.", metavar="DIR"
    )
    text_column: str | None = setting(None, EVERY, "how", "The review column of your files.", metavar="NAME")
    label_column: str | None = setting(None, EVERY, "how", "The label column of your files.", metavar="NAME")
    encoding: str = setting("utf-8", EVERY, "how", "The encoding of your text files.", metavar="NAME")
    pool_encoding: str | None = setting(None, MODELS, "how", "That of --pool, if it has another.", metavar="NAME")
    min_confidence: float | None = setting(
        None, EVERY, "how", "Set labels with a lower confidence aside as unsure.", metavar="P", **FRACTION
    )
    min_score: float | None = setting(None, EVERY, "how", "Exit 1 below this macro-F1.", metavar="F1", **FRACTION)

    temperature: float = setting(0.0, LLM, "system", "Sampling temperature; 0 is greedy.", minimum=0)
    max_tokens: int | None = setting(
        None, LLM, "system", "Longest reply. Default: enough for the template's answer.", minimum=1, metavar="N"
    )
    thinking: bool = setting(False, LLM, "system", "Let the model think before it answers.")
    revision: str | None = setting(
        None, MODELS, "system", "A hub branch or commit; for an API, any name for the weights served.", metavar="REV"
    )
    dtype: Literal["float32", "bfloat16", "float16"] | None = setting(
        None, (*LOCAL, "baseline"), "system", "Precision. Default: the best that the device runs well."
    )
    option: dict[str, Any] = setting(
        dict, MODELS, "system", "Anything else for the engine, request or recipe. Repeatable.", metavar="KEY=VALUE"
    )
    replicas: int = setting(1, LOCAL, "how", "Engine replicas, run on Ray.", minimum=1, metavar="N")
    ray_address: str | None = setting(None, LOCAL, "how", "An existing Ray cluster for them.", metavar="ADDRESS")
    hourly_rate: float | None = setting(
        None, (*LOCAL, "custom", "baseline"), "how", "What an hour of one device costs.", minimum=0, metavar="USD"
    )

    base_url: str | None = setting(None, API, "system", "The server's address. Default: OpenAI.", metavar="URL")
    api_key_env: str | None = setting(None, API, "how", "The variable that holds the key.", metavar="NAME")
    concurrency: int = setting(256, API, "how", "Most requests in flight.", minimum=1, metavar="N")
    timeout: float | None = setting(
        None, API, "how", "How long to wait for one reply. Default: adapts.", minimum=0.001, metavar="SECONDS"
    )
    per_request: int = setting(
        1, API, "system", "Reviews in one request. It may change the score.", minimum=1, metavar="N"
    )
    batch: bool = setting(False, API, "how", "Use the Batch API: half price, within 24 hours.")
    price: str | None = setting(
        None,
        (*API, "custom"),
        "how",
        "USD per million tokens. Default: the list price.",
        metavar="IN,OUT[,CACHED[,WRITE]]",
    )
    budget: float | None = setting(
        None, (*API, *COMPOSITE), "how", "The most that this invocation may spend.", minimum=0, metavar="USD"
    )

    train: Train | None = setting(
        None, ("baseline",), "system", "Undersampled, as collected, or oversampled. Default: rus; ib with your --pool."
    )
    train_size: int | None = setting(
        None, ("baseline",), "system", "Train on a sample of N reviews. Default: all.", minimum=2, metavar="N"
    )
    sources: tuple[str, ...] = setting((), ("file", *COMPOSITE), "system", "The predictions file, or the runs joined.")
    tolerance: float | None = setting(
        None,
        ("cascade",),
        "system",
        "The macro-F1 that sending fewer may cost. Default: 0.01.",
        metavar="T",
        **FRACTION,
    )
    share: float | None = setting(
        None, ("cascade",), "system", "Or send this share of the reviews, such as 0.2.", metavar="S", **FRACTION
    )
    usd_per_1000: float | None = setting(
        None, ("cascade",), "system", "Or do best within this price for 1,000 reviews.", minimum=0, metavar="USD"
    )

    inputs: dict[str, str] = setting(dict, EVERY, "how", "A run folder's copies, read in place of the originals.")

    @cached_property
    def loaded_task(self) -> "Task":
        from runner.tasks import load_task  # YAML is slow to import for --help

        return load_task(self.task, self.inputs.get("task"))

    @property
    def retrieves(self) -> bool:
        """Whether each review has shots of its own."""
        return self.shots > 0 and self.select in ("similar", "guided")

    @property
    def pool_files(self) -> list[str]:
        return files_in(self.pool)

    @property
    def public_pool(self) -> str | None:
        """The built-in set that it learns from, alone or beside `pool_files`."""
        if self.pool is None:
            return "sample" if self.data == "sample" else "kazsandra"
        return next((name for name in pools_in(self.pool) if name in BUILT_IN), None)

    @property
    def pool_name(self) -> str:
        return " + ".join(pools_in(self.pool)) or "the training set"

    def file_of(self, name: str) -> str:
        """Where to read a setting that names a file."""
        return self.inputs.get(name) or str(getattr(self, name))

    def settings(self, *roles: Role) -> dict[str, Any]:
        """The settings that apply to this backend; all of them, or those with the given roles."""
        return {
            name: getattr(self, name)
            for name, about in SETTINGS.items()
            if self.backend in about.backends and (not roles or about.role in roles)
        }


SETTINGS: dict[str, About] = {each.name: each.metadata["about"] for each in fields(RunSpec)}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def choices_of(name: str) -> list[str]:
    """The values of a setting that takes one of a few words."""
    kind = RunSpec.__annotations__[name]
    return [word for part in (kind, *get_args(kind)) for word in get_args(part) if isinstance(word, str)]


def pools_in(pool: str | Sequence[str] | None) -> list[str]:
    """One pool is saved as a name, and several as a list."""
    return [pool] if isinstance(pool, str) else list(pool or ())


def files_in(pool: str | Sequence[str] | None) -> list[str]:
    return [name for name in pools_in(pool) if name not in BUILT_IN]
