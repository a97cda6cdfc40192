"""A table in; out, how much each of its columns tells. The scores are exact, so confidential."""

from pathlib import Path
from tempfile import TemporaryDirectory

from privclust.engines import Engine
from privclust.errors import ParameterError
from privclust.handover.pages.ranking import Ranking, ranking_page
from privclust.handover.subjects import Subjects
from privclust.protect.ranking import rankings
from privclust.runs.folder import spare_inputs
from privclust.support.files import write_file
from privclust.support.progress import Notify
from privclust.tables.options import ReadOptions, Use
from privclust.tables.read import open_table


def rank_table(
    source: str | Path,
    *,
    reading: ReadOptions,
    label: str | None,
    plot: Path | None,
    force: bool,
    engine: Engine,
    notify: Notify,
) -> Ranking:
    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise ParameterError(f"The plot is a web page. Give --plot {plot.stem}.html instead.")
    file = open_table(source, reading, engine, Use(also=[label] if label else []))
    spare_inputs([plot] if plot else [], file.inputs)
    with TemporaryDirectory(prefix="privclust-") as scratch:  # which has mode 0700
        subjects = Subjects.read(file, label, (), Path(scratch), notify)
    su, pca, lda = rankings(subjects.values, subjects.classes)
    scores = {"SU": su, "PCA": pca} | ({} if lda is None else {"LDA": lda})
    ranking = Ranking.of(list(subjects.table.columns), scores, label)
    if plot:
        with write_file(plot, private=True, overwrite=force) as page:
            page.write(ranking_page(ranking).encode(errors="replace"))
    return ranking
