"""text.py TRACE: the import of the text that trace-cmd prints for TRACE, against the printing."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.against_trace_cmd import show
from bench.measure import MEMORY_FOLDER, heading, measure

if __name__ == "__main__":
    trace = Path(sys.argv[1])
    with TemporaryDirectory(dir=MEMORY_FOLDER) as folder:
        text, database = Path(folder) / "trace.txt", Path(folder) / "trace.db"
        with text.open("w") as out:
            subprocess.run(["trace-cmd", "report", "-t", trace], stdout=out, check=True)
        heading(f"{trace.name} as text: {text.stat().st_size / 1e6:,.0f} MB", "Command", "Seconds", "Peak MB",
                "Times faster")
        report = measure("trace-cmd", "report", trace, runs=1)
        show("`trace-cmd report`", report)
        show("`tdimport` of its text", measure("tdimport", text, "-o", database, runs=3, remove=database), report)
