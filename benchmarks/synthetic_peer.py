"""dpmm's MST at its defaults, from one CSV file of bins to another, in its own environment."""

import json
import sys
from pathlib import Path

import pandas as pd
from dpmm.pipelines import MSTPipeline

if __name__ == "__main__":
    real, sizes, copy = map(Path, sys.argv[1:])
    codes = pd.read_csv(real)
    model = MSTPipeline(epsilon=1.0, delta=1e-6, disable_processing=True)
    model.fit(codes, json.loads(sizes.read_text()))
    model.generate(n_records=len(codes)).to_csv(copy, index=False)
