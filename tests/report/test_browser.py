import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from privclust import PrivateKMeans
from privclust.report.segments import segments_page

BROWSER = next(filter(shutil.which, ("chromium", "chromium-browser", "google-chrome")), None)
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-pdf-header-footer"
)

pytestmark = pytest.mark.skipif(BROWSER is None, reason="no browser on PATH")


def browse(folder, page, action):
    (folder / "report.html").write_text(page, encoding="utf-8")
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = [*QUIET.split(), *root, f"--user-data-dir={folder / 'profile'}", action]
    command = [BROWSER, *options, (folder / "report.html").as_uri()]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()


def test_names_stay_text(release_of, tmp_path):
    names = ["<script>alert(1)</script>", '"><img src=x>', "=1+1", "$x$", "收缩压"]
    page = segments_page(release_of([[10] * 5, [90] * 5], names=names))
    dom = browse(tmp_path, page, "--dump-dom")
    assert not re.search(r"<(script|img|link)|url\(|https?:", dom)
    for name in names:
        assert f"<bdi>{name.replace('<', '&lt;').replace('>', '&gt;')}</bdi>" in dom


def test_the_statement_prints_on_one_page(tmp_path):
    rows = np.random.default_rng(0).normal(size=(5000, 8))
    page = segments_page(PrivateKMeans(3, epsilon=20, delta=0.001).fit(rows).release_)
    alone = page.replace("</style>", "main > :not(#statement) { display: none }</style>")
    browse(tmp_path, alone, f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert len(re.findall(rb"/Type\s*/Page\b", (tmp_path / "report.pdf").read_bytes())) == 1
