"""Every path against its peers, in turn on the same cores: the table in docs/speed.md."""

import argparse
import subprocess
import sys

from benchmarks import api, engines
from benchmarks.engines_work import markdown

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--peer", default=sys.executable, metavar="PYTHON", help="has lm-eval[api,hf] and inspect-ai")
parser.add_argument("--vllm", metavar="PYTHON", help="has vLLM, lm-eval and this project; adds the vLLM rows")
parser.add_argument("--seed", type=int, default=1, help="picks the reviews and the shots")
arguments = parser.parse_args()

print(markdown([*engines.rows(peer=arguments.peer, seed=arguments.seed), *api.rows(arguments.peer, arguments.seed)]))
# An engine start for each row, so that neither finds the other's prompts in the prefix cache.
for row in ("vllm-labels", "vllm-token") if arguments.vllm else ():
    command = [arguments.vllm, "-m", "benchmarks.engines", f"--rows={row}", f"--seed={arguments.seed}"]
    table = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    print(table.splitlines()[-1])  # under the same header
