"""Install privclust as its users do, away from the checkout, and run the docs' examples as written.

Each page's `sh` and `python` blocks run in order, in a fresh folder that holds only `examples/`.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
EXTRA_FOR = {
    "dask.md": "dask",
    "outsourcing.md": "cloud",
    "ckks.md": "cloud",
    "ppcm.md": "cloud",
    "sources.md": "all",
    "scoring.md": "all",
    "messages.md": "all",
    "sites.md": "cloud",
}
PORTS = 8750, 8760, 8786, 8787


def script_of(page):
    parts = []
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        # Installing, and the make targets, belong to the checkout.
        shell = re.sub(r"^(make|pip) .*\n", "", code, flags=re.M)
        parts.append(shell if language == "sh" else f"python - <<'END'\n{code}END\n")
    return "".join(parts)


def run_page(page, programs):
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        shell = subprocess.Popen(
            ["bash", "-ec", script_of(page)],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            status = shell.wait(timeout=900)
        finally:
            with suppress(ProcessLookupError):  # the servers that the page started
                os.killpg(shell.pid, signal.SIGKILL)
        if status:
            log.seek(0)
            sys.exit(f"{log.read()}\nAn example in {page.name} failed.")
    print(f"Ran {page.name}", flush=True)


def pages_for(extra):
    return [page for page in PAGES if EXTRA_FOR.get(page.name) == extra and script_of(page)]


def check(source, stages):
    """One environment gains each stage's extra in turn, and then runs that stage's pages."""
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        programs = Path(folder, "bin")
        for extra, pages in stages.items():
            requirement = f"privclust[{extra or ''}] @ {source}"
            subprocess.run([programs / "pip", "install", "--quiet", requirement], check=True)
            print(f"Installed {requirement}", flush=True)
            for page in pages:
                run_page(page, programs)


if __name__ == "__main__":
    for port in PORTS:  # fails if another program has one, which the examples would then reach
        socket.create_server(("127.0.0.1", port)).close()
    with tempfile.TemporaryDirectory() as name:
        build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", name, ROOT]
        subprocess.run(build, check=True)
        (wheel,) = Path(name).glob("*.whl")
        check(wheel.as_uri(), {extra: pages_for(extra) for extra in (None, "cloud", "all")})
    check(f"git+file://localhost{ROOT}", {None: [README], "dask": pages_for("dask")})
