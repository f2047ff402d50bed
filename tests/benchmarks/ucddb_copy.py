"""Lay out the ucddb nights that exist here only as CSV like a download, for `cohort=ucddb`.

Run it as `python -m tests.benchmarks.ucddb_copy FOLDER`.
"""

import shutil
import sys
from datetime import time
from pathlib import Path

import edfio
import pandas as pd

from tests.real import REAL_DATA


def main(folder: Path) -> None:
    source = REAL_DATA / "ucddb"
    folder.mkdir(parents=True)
    shutil.copy(source / "SubjectDetails.xls", folder)
    for path in source.glob("spo2/*.csv"):
        table = pd.read_csv(path)
        signals = [edfio.EdfSignal(table[n].to_numpy(), 1, label=n) for n in ("SpO2", "Pulse")]
        start = time.fromisoformat(table["Time"][0])
        edfio.Edf(signals, starttime=start).write(folder / f"{path.stem}.rec")
        for scoring in source.glob(f"{path.stem}_*.txt"):
            shutil.copy(scoring, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
