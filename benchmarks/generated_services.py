"""The pace on generated services, simulated. `ARGS=generated_services:200,0` takes 200 seeds from 0 on.

The default seeds are kept for judging: develop on those below 100,000.
"""

from benchmarks.rig import verdict
from tests.pace.generated import best_fixed, score, summary
from tests.pace.services import draw

TARGETS = {"median": 0.85, "reach 0.7": 0.95, "least": 0.5, "customers spared": 0.9}


def main(count: str = "1000", first: str = "100000") -> None:
    scores = [score(seed, best_fixed(seed)) for seed in range(int(first), int(first) + int(count))]
    for name, figure in summary(scores).items():
        print(f"  {name:<18}{figure:.3f}", verdict(figure >= TARGETS[name], str(TARGETS[name])))
    for each in sorted(scores, key=lambda each: each.share):
        if each.share < TARGETS["least"]:
            traits, threads = draw(each.seed)
            print(f"  {each.share:.2f} with {threads} threads: {traits}")
