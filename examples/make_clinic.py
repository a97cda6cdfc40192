"""Make a clinic's three synthetic exports. Every person in them is drawn at random; none is real.

python examples/make_clinic.py examples/clinic
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

PATIENTS = 4000
AS_OF = pd.Timestamp("2026-06-30")
SHARES = 0.37, 0.27, 0.21, 0.15
# Each segment's typical value: young and well, out of touch, diabetes, frail.
AGE = 32, 58, 54, 81
DAYS_SINCE_SEEN = 170, 560, 45, 25
ROUTINE_VISITS = 1, 1, 6, 6
EMERGENCIES = 0.1, 0.2, 0.7, 4.5
VISIT_COST = 70, 110, 240, 900
ADMITTED = 0.02, 0.09, 0.16, 0.48
FALLS_A_YEAR = 0.01, 0.04, 0.07, 0.22
DIAGNOSES = "Check-up", "Hypertension", "Type 2 diabetes", "Heart failure"
# For each code: its name, its unit, its spread between patients, and each segment's mean.
LABS = {
    "4548-4": ("HbA1c", "%", 0.4, (5.2, 5.8, 8.8, 6.4)),
    "33914-3": ("eGFR", "mL/min", 9, (106, 82, 86, 43)),
}


def days_before(days, written):
    return (AS_OF - pd.to_timedelta(days, "D")).strftime(written)


def spoiled(generator, cells, share, marker):
    return np.where(generator.rand(len(cells)) < share, marker, np.asarray(cells, str))


def draw_follow_up(segment):
    """The day each patient registered, and the day of any first fall."""
    generator = np.random.RandomState(1)
    registered = generator.randint(365, 8 * 365, PATIENTS)
    fell = (registered - 365.25 * generator.exponential(1 / np.take(FALLS_A_YEAR, segment))).round()
    return {
        "REGISTERED": days_before(registered, "%Y-%m-%d"),
        "FIRST_FALL": np.where(fell > 0, days_before(fell.clip(0), "%Y-%m-%d"), ""),
    }


def draw_patients(generator, ids, segment):
    age = generator.normal(np.take(AGE, segment), 5.5).clip(18, 99)
    usual = generator.rand(PATIENTS) < 0.75
    diagnosis = np.take(DIAGNOSES, np.where(usual, segment, generator.choice(4, PATIENTS)))
    rare = [f"Rare disorder {number}" for number in range(PATIENTS)]  # each is one person's
    admitted = generator.rand(PATIENTS) < np.take(ADMITTED, segment)
    born = days_before((365.25 * age).round(), "%Y-%m-%d")
    return pd.DataFrame(
        {
            "Id": ids,
            "BIRTHDATE": spoiled(generator, born, 0.01, "unknown"),
            "SEX": generator.choice(["F", "M", "f", "m ", ""], PATIENTS, p=[0.47] * 2 + [0.02] * 3),
            "DIAGNOSIS": np.where(generator.rand(PATIENTS) < 0.02, rare, diagnosis),
            "ADMITTED": spoiled(generator, admitted.astype(int), 0.02, "NA"),
            **draw_follow_up(segment),
        }
    )


def draw_encounters(generator, ids, segment):
    routine = 1 + generator.poisson(np.take(ROUTINE_VISITS, segment))
    counts = routine + generator.poisson(np.take(EMERGENCIES, segment))
    patient = np.repeat(np.arange(PATIENTS), counts)
    turn, rows = np.concatenate([np.arange(count) for count in counts]), len(patient)
    latest = generator.gamma(12, np.take(DAYS_SINCE_SEEN, segment) / 12).clip(0, 729)[patient]
    days = latest + (turn > 0) * generator.rand(rows) * (730 - latest)
    planned = generator.choice(["ambulatory", "wellness"], rows)
    unplanned = generator.choice(["emergency", "Emergency", "urgent"], rows)
    cost = generator.lognormal(np.log(np.take(VISIT_COST, segment))[patient], 0.7)
    cost *= generator.choice([1, 0, -0.2], rows, p=[0.97, 0.02, 0.01])  # waived, or refunded
    cost[7] = 9_999_999
    return pd.DataFrame(
        {
            "START": days_before(days.round(), "%d/%m/%Y"),
            "PATIENT": ids[patient],
            "CLASS": np.where(turn < routine[patient], planned, unplanned),
            "COST": np.where(generator.rand(rows) < 0.02, np.nan, cost),
        }
    )


def draw_observations(generator, ids, segment):
    frames = []
    for code, (name, unit, spread, means) in LABS.items():
        patient = np.repeat(np.arange(PATIENTS), generator.binomial(4, 0.6, PATIENTS))
        usual = generator.normal(np.take(means, segment), spread)
        values = abs(generator.normal(usual[patient], spread / 3)).round(1)
        columns = {
            "DATE": days_before(generator.randint(730, size=len(patient)), "%Y-%m-%d"),
            "PATIENT": spoiled(generator, ids[patient], 0.005, "SYN-9999"),  # not in the study
            "CODE": code,
            "DESCRIPTION": name,
            "VALUE": spoiled(generator, values, 0.02, "haemolysed"),
            "UNITS": unit,
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames)


def draw_clinic():
    """Each file's text, and each patient's planted segment."""
    generator = np.random.RandomState(0)  # its sequence is the same in every version of NumPy
    segment = generator.choice(4, PATIENTS, p=SHARES)
    ids = np.array([f"SYN-{number:04}" for number in range(PATIENTS)])

    def export(draw, **layout):
        rows = draw(generator, ids, segment).sample(frac=1, random_state=generator)
        return rows.to_csv(index=False, lineterminator="\n", **layout)

    encounters = export(draw_encounters, sep=";", decimal=",", float_format="%.2f", na_rep="NA")
    files = {
        "patients.csv": "\ufeff" + export(draw_patients),
        "encounters.csv": f"Synthetic billing export: no patient is real\n\n{encounters}",
        "observations.csv": export(draw_observations),
    }
    return files, pd.Series(segment, ids)


if __name__ == "__main__":
    for name, text in draw_clinic()[0].items():
        Path(sys.argv[1], name).write_bytes(text.encode())
