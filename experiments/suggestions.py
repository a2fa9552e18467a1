"""Which ten frames teach most: python experiments/suggestions.py DATA MODEL [SEEDS [THREADS]].

Prints the table of docs/adapting.md. MODEL must not have been trained on `ribs`. Each seed draws
three quarters of ribs/train.csv. Each way picks ten of those frames, MODEL is fine-tuned on them,
and the result is scored on ribs/val.csv.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.evaluation.statistics import paired_t_test
from usbone_fast.evaluation.tables import Table
from usbone_fast.suggestions import Candidate, choose

COUNT = 10


def doubt(surface):
    """0 if the model is sure of every scanline, and 1 if each is a toss-up."""
    peaks = surface.grid_probability.max(axis=0)
    return float(np.mean(4 * peaks * (1 - peaks)))


def uncertain_and_unlike(candidates, doubts):
    """Clips take turns. Each pick is least like the earlier ones, weighted by the model's doubt."""
    _, clips = np.unique([str(each.clip) for each in candidates], return_inverse=True)
    thumbnails = np.array([list(each.thumbnail) for each in candidates], np.float32)
    weights = 0.5 + rankdata(doubts) / len(doubts)
    distances, turns, chosen = np.full(len(clips), np.inf), np.zeros(clips.max() + 1), []
    while len(chosen) < COUNT:
        left = distances > 0
        left &= turns[clips] == turns[clips[left]].min()
        chosen.append(best := np.where(left, weights * (distances if chosen else 1), -1).argmax())
        turns[clips[best]] += 1
        distances = np.minimum(distances, np.linalg.norm(thumbnails - thumbnails[best], axis=1))
    return sorted(chosen)


def picks(frames, model, seeds):
    """For each seed, the numbers of the frames that each way picks."""
    segmenter, candidates, doubts = ub.Segmenter(model, threads=1), [], []
    for example in frames:
        grey = _core.to_grey(example.load()[0], None)
        surface = segmenter(grey, example.spacing)
        candidates.append(Candidate.of(example.clip, grey, surface.grid))
        doubts.append(doubt(surface))
    for seed in range(seeds):
        drawn = np.random.default_rng(seed).permutation(len(frames))[: len(frames) * 3 // 4]
        pool = np.sort(drawn)
        offered = [candidates[index] for index in pool]
        yield {
            "Random": np.sort(drawn[:COUNT]),
            "Uncertain and unlike": pool[uncertain_and_unlike(offered, np.take(doubts, pool))],
            "Even": pool[choose(offered, COUNT)],
        }


def main(data, model, seeds=5, threads=1):
    frames, others = (ub.Dataset(Path(data, f"ribs/{name}.csv")) for name in ("train", "val"))
    if ub.evaluate(model, frames)["trained_on_frames"]:
        sys.exit(f"{model} was trained on these frames")
    scores = {}
    for seed, ways in enumerate(picks(frames.examples, model, int(seeds))):
        for way, numbers in ways.items():
            chosen = ub.Dataset(frames.examples[number] for number in numbers)
            options = {"seed": seed, "threads": int(threads), "progress": False}
            tuned = ub.train("unet", chosen, start=model, **options)
            scores.setdefault(way, []).append(ub.evaluate(tuned, others)["f2"])
    rows = []
    for way, found in scores.items():
        test = paired_t_test(np.array(found), np.array(scores["Random"]))
        gain = "" if way == "Random" else f"{test.difference:+.3f} (p = {test.p:.2f})"
        rows.append([way, ", ".join(f"{f2:.2f}" for f2 in found), f"{np.mean(found):.3f}", gain])
    print(f"Before fine-tuning: F@2 {ub.evaluate(model, others)['f2']:.3f}")
    print(Table("", ["Ten frames", "F@2 by seed", "Mean", "Against random"], rows).markdown())


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
