"""A rehearsal during which the server is killed again and again. It fails if an answer is lost.

python -m benchmarks.server_kills STUDY [--kills 50]
"""

import argparse
from pathlib import Path
from statistics import median

from benchmarks.scratch import scratch_study
from covote.study.design import sync_design
from tests.serving import ServerProcess, rehearse_through_kills

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    with scratch_study(options.study) as study, ServerProcess(study.folder) as server:
        finishers = sync_design(study).finishers
        answers, restarts = rehearse_through_kills(study, server, finishers, options.kills)
    print(
        f"{len(restarts)} kills: {answers:,} acknowledged answers, each stored once; balance exact"
    )
    print(f"Back on the same port in {median(restarts):.1f} s, at most {max(restarts):.1f} s")
