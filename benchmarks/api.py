"""The openai backend against lm-eval and inspect-ai: whole commands, in turn, on the same prompts and server.

The server is on loopback and answers after 50 ms, with 256 requests in flight.

python -m benchmarks.api --peer PYTHON
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import api_commands as commands
from benchmarks.engines_work import markdown
from runner.data.datasets.sources import scored_reviews
from runner.digest import digest
from runner.spec.settings import make_spec
from runner.systems.llm.system import requests_for
from tests.api_server import Json, Server, serving

LATENCY = 0.05
INSPECT_REVIEWS = 1500
PRICE, BUDGET_TIMES = (1, 4), 1.25  # the budget is this many times the run's cost


def rows(peer: str = sys.executable, seed: int = 1, limit: int | None = None) -> list[dict[str, str]]:
    """`peer` is a Python that has lm-eval and inspect-ai."""
    given = {"backend": "openai", "model": commands.MODEL, "task": "sc", "shots": commands.SHOTS}
    spec = make_spec({**given, "seed": seed, "limit": limit})
    requests = requests_for(spec, scored_reviews(spec).reviews)
    subset, prompts = requests[:INSPECT_REVIEWS], set[str]()

    def note_prompt(body: Json) -> None:
        prompts.add(digest([(message["role"], message["content"]) for message in body["messages"]]))

    server = Server(latency=LATENCY, script=note_prompt, keep_requests=False)
    with TemporaryDirectory() as scratch, serving(server):
        folder, flags = Path(scratch), ["--seed", str(seed), *(["--limit", str(limit)] if limit else [])]
        ours = commands.ours(folder / "ours", server.url, *flags)
        first, rerun = ours.seconds(), ours.seconds()
        answers, our_prompts = [each.answer for each in commands.our_run(ours).predictions], len(prompts)
        budget = f"--price {PRICE[0]},{PRICE[1]} --budget {BUDGET_TIMES * server.billed_usd(*PRICE):.6f}"
        budgeted = commands.ours(folder / "budgeted", server.url, *flags, *budget.split()).seconds()

        def same(theirs: list[str], count: int) -> str:
            agree = theirs == answers[:count] and len(prompts) == our_prompts
            return f"{'yes' if agree else 'NO'}, {count:,} reviews"

        harness = commands.lm_eval(folder / "lm-eval", peer, server.url, requests)
        harness_first = harness.seconds(), same(commands.lm_eval_answers(harness), len(requests))
        harness_rerun = harness.seconds(), same(commands.lm_eval_answers(harness), len(requests))

        # It would take minutes on the whole set. Scaling up leaves its start-up out, so as to count that once.
        start_up = commands.inspect_ai(folder / "start-up", peer, server.url, subset[:1]).seconds()
        inspect = commands.inspect_ai(folder / "inspect", peer, server.url, subset)
        scaled = start_up + (inspect.seconds() - start_up) * len(requests) / len(subset)
        inspect_first = scaled, same(commands.inspect_ai_answers(inspect), len(subset))

    return [
        {
            "Path": path,
            "Peer": name,
            "Ours, reviews/s": f"{len(requests) / seconds:,.0f} ({seconds:.1f} s)",
            "Peer, reviews/s": f"{len(requests) / peer_seconds:,.0f} ({peer_seconds:.1f} s)",
            "Ratio": f"{peer_seconds / seconds:.1f}x",
            "Target": target,
            "Same answers": agreement,
        }
        for path, seconds, name, (peer_seconds, agreement), target in [
            ("API, whole command", first, "lm-eval with cache and samples", harness_first, "2x"),
            ("API, with a budget a quarter above its cost", budgeted, "lm-eval, with none", harness_first, "2x"),
            ("API, whole command", first, f"inspect-ai, scaled from {len(subset):,} reviews", inspect_first, "20x"),
            ("Cached rerun, whole command", rerun, "lm-eval with its cache", harness_rerun, "10x"),
        ]
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", default=sys.executable, metavar="PYTHON", help="has lm-eval and inspect-ai")
    parser.add_argument("--seed", type=int, default=1, help="picks the shots")
    parser.add_argument("--limit", type=int, metavar="N", help="a sample in place of the whole test set")
    arguments = parser.parse_args()
    print(markdown(rows(arguments.peer, arguments.seed, arguments.limit)))
