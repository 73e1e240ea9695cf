"""How a cascade's default threshold, fitted on a sample of two runs' reviews, does on the others.

python -m benchmarks.cascade CHEAP DEAR [REVIEWS]
"""

import sys

import numpy as np

from runner.scoring.pairing import pair
from runner.scoring.tolerance import TOLERANCE
from runner.store.runs import load_run
from runner.systems.routing import SHARES, Routing

DRAWS = 100


def main(cheap: str, dear: str, reviews: str = "2000") -> None:
    pairing = pair([load_run(cheap), load_run(dear)])
    routing = Routing.of(pairing.runs[0].task, pairing.predictions(0), pairing.predictions(1))
    generator, shares, losses = np.random.default_rng(0), [], []
    for _ in range(DRAWS):
        fitted = generator.permutation(len(routing.gold)) < int(reviews)
        rest = routing.only(~fitted)
        sent = rest.certainty < routing.only(fitted).within()
        best = max(rest.score(rest.certainty < rest.for_share(share)) for share in SHARES)
        shares.append(sent.mean())
        losses.append(best - rest.score(sent))
    alone = [routing.score(np.full(len(routing.gold), sends)) for sends in (False, True)]
    print(f"Alone: cheap {alone[0]:.3f}, dear {alone[1]:.3f}")
    print(f"Sent: {np.mean(shares):.0%} on average, from {min(shares):.0%} to {max(shares):.0%}")
    print(f"Below the best threshold: {np.mean(losses):.4f} on average")
    print(f"Within {TOLERANCE:g} of it: {np.mean(np.less_equal(losses, TOLERANCE)):.0%} of {DRAWS} samples")


if __name__ == "__main__":
    main(*sys.argv[1:])
