import socket

import numpy as np
import polars as pl
import pytest

from privclust.sites import SiteKey

SITES = "north", "south", "east"
SCHEMA = """
[columns.age]
bounds = [0, 100]
[columns.weight]
bounds = [30, 130]
[columns.sex]
categories = ["F", "M"]
"""


@pytest.fixture
def agree(tmp_path):
    """Write three sites' keys, a schema and study.toml, and give the study's path."""
    keys = {name: SiteKey.create(tmp_path / f"{name}.key").public for name in SITES}

    def write(fields="k = 3\nepsilon = 1.0", schema=SCHEMA, name="study"):
        (tmp_path / f"{name}-schema.toml").write_text(schema)
        lines = ['name = "Trial"', f'schema = "{name}-schema.toml"', fields, "[sites]"]
        lines += [f'{site} = "{key}"' for site, key in keys.items()]
        (tmp_path / f"{name}.toml").write_text("\n".join(lines))
        return tmp_path / f"{name}.toml"

    return write


@pytest.fixture
def tables():
    """Three groups of patients, of which each site lacks one."""
    generator, centres = np.random.default_rng(0), np.array([[25, 55], [50, 100], [75, 65]])
    frames = {}
    for lacking, name in enumerate(SITES):
        group = (lacking + 1 + np.arange(2000) % 2) % 3
        age, weight = generator.normal(centres[group], 3).T
        sex, cost = generator.choice(["F", "M"], 2000), generator.gamma(4, 100 + 50 * group)
        columns = {"age": age, "weight": weight, "sex": sex, "cost": cost, "group": group}
        frames[name] = pl.DataFrame(columns).with_row_index("patient")
    return frames


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
