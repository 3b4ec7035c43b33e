"""Reading and writing against pandas, which is told each file's layout and checks nothing."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness import isolated, report, timed
from marginlab.files import match_names, read_table, write_tables


def made_up(rows: int) -> pd.DataFrame:
    values = np.random.default_rng(0).lognormal(6, 2, (rows, 20)).round(2)
    names = pd.Index([f"a{row}" for row in range(rows)], name="action")
    return pd.DataFrame(values, names, [f"c{column}" for column in range(20)])


def seconds_to_read(path: Path, ours: bool) -> float:
    start = time.perf_counter()
    read_table(path) if ours else pd.read_csv(path, index_col=0)
    return time.perf_counter() - start


def compare(work: str, ours, theirs, expected: pd.DataFrame | None = None) -> None:
    (our_time, our_table), (their_time, their_table) = timed(ours), timed(theirs)
    for table in (our_table, their_table) if expected is not None else ():
        assert table.index.equals(expected.index) and np.allclose(table, expected, rtol=1e-14)
    report(work, f"{our_time:.3g} s, {our_time / their_time:.2f}× the time of pandas")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, book = Path(folder, "table.csv"), Path(folder, "table.xlsx")
        read = partial(read_table, path)
        peer = partial(pd.read_csv, path, index_col=0)
        for rows in (20, 10_000):
            write_tables(path, {"table": (table := made_up(rows))})
            compare(f"read CSV, {rows:,} × 20", read, peer, table)

        write = partial(write_tables, book, {"table": table})
        compare("write xlsx, 10,000 × 20", write, partial(table.to_excel, book))
        excel = partial(pd.read_excel, book, index_col=0)
        compare("read xlsx, 10,000 × 20", partial(read_table, book), excel, table)

        table = made_up(100_000)
        write = partial(write_tables, path, {"table": table})
        compare("write CSV, 100,000 × 20", write, partial(table.to_csv, path))
        german = partial(peer, sep=";", decimal=",", thousands=".")
        for work, spelling in (("decimal commas", "{:.2f}"), ("and thousands marks", "{:,.2f}")):
            text = table.map(spelling.format).to_csv(sep=";")
            path.write_text(text.translate(str.maketrans(".,", ",.")))
            compare(f"read CSV, 100,000 × 20, {work}", read, german, table)

        write_tables(path, {"table": (table := made_up(1_000_000))})
        (ours, our_peak), (theirs, their_peak) = (
            isolated(seconds_to_read, path, ours, cap=60) for ours in (True, False)
        )
        measured = f"{ours:.3g} s, {ours / theirs:.2f}× the time of pandas"
        measured += f"; {our_peak:.0f} MB against {their_peak:.0f} MB"
        report("read CSV, 1,000,000 × 20", measured, "within 1.5×", ours <= 1.5 * theirs)

        wanted = table.index[np.random.default_rng(1).permutation(len(table))]
        compare(
            "match 1,000,000 names",
            partial(match_names, wanted, table.index, "action"),
            lambda: pd.Index(table.index.tolist()).get_indexer(wanted),
        )


if __name__ == "__main__":
    main()
