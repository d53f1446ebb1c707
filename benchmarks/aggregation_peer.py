"""Runs one of crowd-kit's methods, in crowd-kit's own environment: METHOD ITERATIONS READS.npz RESULT.npz."""

import sys
import time

import numpy as np
import pandas as pd
from crowdkit.aggregation import GLAD, MACE, DawidSkene


def main(method: str, iterations: str, source: str, target: str) -> None:
    reads = pd.DataFrame(dict(np.load(source)))
    # Without a tolerance, Dawid-Skene takes every one of its steps. The others keep their defaults.
    model = {"Dawid-Skene": DawidSkene(int(iterations), tol=-np.inf), "MACE": MACE(), "GLAD": GLAD()}[method]
    wall, cpu = time.perf_counter(), time.process_time()
    model.fit(reads)
    seconds = [time.perf_counter() - wall, time.process_time() - cpu]
    probabilities = model.probas_.sort_index().sort_index(axis=1).to_numpy(float)
    np.savez(target, probabilities=probabilities, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
