"""Make the synthetic export of visits. Every person in it is drawn at random; none is real.

python examples/make_visits.py > examples/synthetic-visits.csv
"""

import sys

import numpy as np
import pandas as pd

# For each measure: its spread between patients and between visits, and each segment's mean.
MEASURES = {
    "Age": (6, 0, (33, 59, 53, 80)),
    "BMI": (2, 0.5, (23.5, 27.5, 35, 24)),
    "Systolic": (7, 5, (114, 158, 131, 139)),
    "HbA1c": (0.35, 0.2, (5.2, 5.6, 8.6, 6.3)),
    "eGFR": (7, 4, (108, 80, 90, 42)),
    "Medications": (0.9, 0.4, (1, 3, 5, 9)),
}


def draw_visits():
    """The file's text, and each patient's planted segment."""
    generator = np.random.RandomState(0)  # its sequence is the same in every version of NumPy
    segment = generator.choice(4, 3000, p=[0.37, 0.28, 0.21, 0.14])
    visits = generator.geometric(0.342, 3000)
    visits[0] = 60
    patient = generator.permutation(np.repeat(np.arange(3000), visits))
    frame = pd.DataFrame({"Patient ID": [f"SYN-{number:04}" for number in patient]})
    frame["Sex"] = generator.choice(["F", "M", "f", "m"], 3000)[patient]
    for name, (between, within, means) in MEASURES.items():
        usual = generator.normal(np.take(means, segment), between)
        values = abs(generator.normal(usual[patient], within)).round(int(name in ("BMI", "HbA1c")))
        frame[name] = np.where(generator.rand(len(patient)) < 0.1, np.nan, values)
    frame.loc[5, "Systolic"] = 999_999
    rows = frame.to_csv(
        sep=";", decimal=",", float_format="%g", na_rep="NA", index=False, lineterminator="\n"
    )
    return f"Synthetic outpatient visits: no patient is real\n\n{rows}", segment


if __name__ == "__main__":
    sys.stdout.write(draw_visits()[0])
