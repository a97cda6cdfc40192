"""Make the synthetic questionnaire. Every person in it is drawn at random; none is real.

python examples/make_survey.py > examples/synthetic-survey.csv
"""

import sys

import numpy as np
import pandas as pd

PEOPLE, SHARES = 8000, (0.5, 0.3, 0.2)
OFTEN, YES_NO = ("Never", "Sometimes", "Often"), ("No", "Yes")
# For each question: its answers, and the last one's probability in each class.
QUESTIONS = {
    "sleeps_badly": (OFTEN, (0.05, 0.6, 0.3)),
    "feels_rushed": (OFTEN, (0.1, 0.75, 0.05)),
    "feels_lonely": (OFTEN, (0.03, 0.1, 0.65)),
    "sees_friends": (OFTEN, (0.6, 0.25, 0.04)),
    "exercises": (OFTEN, (0.55, 0.1, 0.15)),
    "works_late": (YES_NO, (0.1, 0.8, 0.08)),
    "lives_alone": (YES_NO, (0.12, 0.15, 0.75)),
    "skips_meals": (YES_NO, (0.08, 0.6, 0.35)),
    "saw_doctor": (YES_NO, (0.15, 0.3, 0.5)),
}


def draw_survey():
    """The table, and each person's planted class."""
    generator = np.random.RandomState(0)  # its sequence is the same in every version of NumPy
    classes = generator.choice(len(SHARES), PEOPLE, p=SHARES)
    frame = pd.DataFrame({"respondent": np.arange(PEOPLE) + 1})
    for name, (answers, chances) in QUESTIONS.items():
        steps = len(answers) - 1
        chosen = generator.binomial(steps, np.take(chances, classes) ** (1 / steps))
        frame[name] = np.where(generator.rand(PEOPLE) < 0.06, "", np.take(answers, chosen))
    return frame, classes


if __name__ == "__main__":
    draw_survey()[0].to_csv(sys.stdout, index=False, lineterminator="\n")
