"""Make the synthetic patient table. Every person in it is drawn at random; none is real.

python examples/make_patients.py > examples/synthetic-patients.csv
"""

import csv
import random
import sys
from statistics import NormalDist
from typing import NamedTuple

SEED = 1
CLINICS = ["Eastgate", "Harbour", "Northfield", "Riverside"]


class Measure(NamedTuple):
    spread: float
    least: float
    decimals: int
    missing_share: float


MEASURES = {
    "age": Measure(spread=6.5, least=18, decimals=0, missing_share=0),
    "bmi": Measure(spread=2.6, least=15, decimals=1, missing_share=0.02),
    "systolic_bp": Measure(spread=9, least=85, decimals=0, missing_share=0.01),
    "hba1c": Measure(spread=0.45, least=4, decimals=1, missing_share=0.04),
    "egfr": Measure(spread=9, least=8, decimals=0, missing_share=0.03),
    "medications": Measure(spread=1.2, least=0, decimals=0, missing_share=0),
}

# The number of people in each planted segment, and its mean of each measure.
SEGMENTS = {
    "young and well": (1500, (33, 23.5, 114, 5.2, 108, 0.4)),
    "high blood pressure": (1100, (59, 27.5, 153, 5.6, 84, 2.5)),
    "type 2 diabetes": (850, (53, 35.0, 133, 8.6, 88, 5.0)),
    "frail, with kidney disease": (550, (80, 24.0, 139, 6.3, 42, 9.0)),
}


def draw_cell(rng: random.Random, measure: Measure, mean: float) -> str:
    if rng.random() < measure.missing_share:
        return ""
    value = NormalDist(mean, measure.spread).inv_cdf(rng.random())
    return f"{max(value, measure.least):.{measure.decimals}f}"


def draw_patients() -> list[tuple[str, list[str]]]:
    """Each patient's planted segment and row."""
    # Only `random()` is used, as Python keeps its sequence the same in every version.
    rng = random.Random(SEED)
    segments = [name for name, (size, _) in SEGMENTS.items() for _ in range(size)]
    segments.sort(key=lambda _: rng.random())
    patients = []
    for number, segment in enumerate(segments, start=1):
        clinic = CLINICS[int(rng.random() * len(CLINICS))]
        means = zip(MEASURES.values(), SEGMENTS[segment][1], strict=True)
        cells = [draw_cell(rng, measure, mean) for measure, mean in means]
        patients.append((segment, [f"SYN-{number:04}", clinic, *cells]))
    return patients


if __name__ == "__main__":
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["patient_id", "clinic", *MEASURES])
    writer.writerows(row for _, row in draw_patients())
