"""Make the synthetic conditions and messages. Every person is drawn at random; none is real.

python examples/make_items.py examples
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

PATTERNS = (
    "I50.9 I48.0 I25.1 I21.4 I34.0 Z95.1",
    "E11.9 E66.0 H36.0 G63.2 K76.0 L97.9",
    "J44.9 J45.9 J18.9 F17.2 J96.1 R06.0",
    "F32.1 F41.1 G47.0 F10.2 G43.9 M79.7",
)
COMMON = "I10 E78.5 M54.5 K21.9 N39.0 D64.9 M17.1 E03.9 H25.9 R51"
TOPICS = (
    ("my new card|the replacement card|my debit card", "has not arrived|is lost in the post"),
    ("my refund|the refund for my order|a promised refund", "is missing|is still pending"),
    ("the app|my password|the login code", "keeps failing|is rejected|does not work"),
    ("the exchange rate|the currency fee|the euro rate", "looks wrong|was far too high"),
)
OPENINGS, ENDINGS = "Hello,|Hi,|Sorry, but|I think", "Please help.|Thanks.|Why?|Can you check?"


def draw_conditions(generator, patients=6000):
    lines = []
    for patient in range(patients):
        own = PATTERNS[generator.choice(4, p=[0.35, 0.3, 0.2, 0.15])].split()
        codes = [code for code in own if generator.rand() < 0.45]
        codes += [code for code in COMMON.split() if generator.rand() < 0.12]
        lines += [(patient + 1, code) for code in codes]
    return pd.DataFrame(lines, columns=["patient", "code"])


def draw_messages(generator, customers=4000):
    def message(topic):
        subject, fault, opening, ending = (
            generator.choice(each.split("|")) for each in (*TOPICS[topic], OPENINGS, ENDINGS)
        )
        return f"{opening} {subject} {fault}. {ending}"

    topics = generator.choice(4, customers, p=[0.35, 0.3, 0.2, 0.15])
    return pd.DataFrame({"customer": np.arange(customers) + 1, "message": map(message, topics)})


if __name__ == "__main__":
    generator = np.random.RandomState(0)  # its sequence is the same in every version of NumPy
    for name, draw in (("conditions", draw_conditions), ("messages", draw_messages)):
        path = Path(sys.argv[1], f"synthetic-{name}.csv")
        draw(generator).to_csv(path, index=False, lineterminator="\n")
