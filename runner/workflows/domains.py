"""A template may name a review's domain, so `label` gives domains only as the measured reviews had them."""

from msgspec import structs

from runner.errors import InputError
from runner.progress import log
from runner.systems.protocol import System
from runner.tasks import Review


def as_measured(
    system: System, reviews: list[Review], measured: set[str], source: str, how: str = "Add a 'domain' column"
) -> tuple[list[Review], list[str]]:
    """The reviews to send, and warnings. `measured` holds the domains that were scored or calibrated on, if any."""
    from runner.data.tables.cells import examples  # pandas is slow to import

    given = {review.domain for review in reviews}
    if not measured or given <= measured:
        return reviews, []
    if not system.reads_domain(reviews, (given | measured) - {""}):
        return reviews, []
    if measured == {""}:
        log.info("The measured reviews had no domain, so the prompts leave out those of %s.", source)
        return [structs.replace(review, domain="") for review in reviews], []
    known = examples(sorted(measured - {""}))
    if given == {""}:
        raise InputError(
            f"The prompts that were measured name each review's domain, and {source} gives none. "
            f"{how} (the measured ones are {known}), or measure a prompt that names no domain."
        )
    others = sum(review.domain not in measured for review in reviews)
    return reviews, [
        f"The prompts of {others:,} reviews have a domain that was not measured: "
        f"{examples(sorted(given - measured))}. The measured ones are {known}."
    ]
