"""The --pool setting, which names one source of labelled reviews or several."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runner.errors import InputError, did_you_mean
from runner.spec.run_spec import BUILT_IN, RunSpec, pools_in


def in_order(pool: str | Sequence[str]) -> str | tuple[str, ...]:
    """Each once, and a built-in one last. Files keep their order, since the later one's label wins."""
    places = {name: (name in BUILT_IN, place) for place, name in enumerate(pools_in(pool))}
    names = sorted(places, key=places.__getitem__)
    if not names:
        raise InputError("pool is an empty list: name a file or kazsandra, or leave it out.")
    if set(BUILT_IN) <= set(names):
        raise InputError("--pool takes kazsandra or sample, not both.")
    return names[0] if len(names) == 1 else tuple(names)


def checked_pools(spec: RunSpec) -> RunSpec:
    """To name only the pool that it would have had anyway makes no other run."""
    for file in [] if spec.inputs else spec.pool_files:
        if not Path(file).is_file():
            raise InputError(f"--pool {file} is not a file.{did_you_mean(Path(file).name.lower(), BUILT_IN)}")
    if spec.pool and spec.public_pool and not spec.loaded_task.ratings:
        raise InputError(
            f"--pool {spec.public_pool} has only 1-5 ratings, and so no labels for the task {spec.loaded_task.name}. "
            "Leave it out, or give the task `ratings` that say which of them each label stands for."
        )
    without = replace(spec, pool=None)
    return without if spec.pool == without.public_pool else spec
