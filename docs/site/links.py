"""A MkDocs hook that makes the repository's own links work in the site.

Pages link to one another by their places in the repository. Whatever they link to outside `docs/`
joins the site, and the README becomes its home page.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
# Code comes first, so that what looks like a link inside it is passed over.
LINK = re.compile(r"^```.*?^```|`[^`\n]*`|(?<=\]\()(?P<path>[^\s:#)]+)(?=[#)])", re.M | re.S)


def on_files(files, config):
    waiting = ["README.md", *(f"docs/{page.src_uri}" for page in files.documentation_pages())]
    while waiting:
        path = waiting.pop()
        if not files.get_file_from_path(in_site(path)):
            files.append(File.generated(config, in_site(path), abs_src_path=str(ROOT / path)))
        if path.endswith(".md"):
            links = LINK.finditer((ROOT / path).read_text(encoding="utf-8"))
            targets = {target(path, link["path"]) for link in links if link["path"]}
            waiting += [
                each
                for each in sorted(targets)
                if (ROOT / each).is_file() and not files.get_file_from_path(in_site(each))
            ]
    return files


def on_page_markdown(markdown, page, **_):
    path = Path(page.file.abs_src_path).resolve().relative_to(ROOT).as_posix()

    def moved(link):
        if not link["path"]:
            # In a table's code, the repository's viewer needs a bar escaped, and MkDocs does not.
            return link[0] if "\n" in link[0] else link[0].replace(r"\|", "|")
        place = target(path, link["path"])
        if not (ROOT / place).exists():
            return f"/{place}"  # which a strict build refuses, even if the site has such a page
        return posixpath.relpath(in_site(place), posixpath.dirname(page.file.src_uri) or ".")

    return LINK.sub(moved, markdown)


def target(page, link):
    path = posixpath.normpath(posixpath.join(posixpath.dirname(page), link))
    return posixpath.normpath(f"{path}/README.md") if (ROOT / path).is_dir() else path


def in_site(path):
    return "index.md" if path == "README.md" else path.removeprefix("docs/")
