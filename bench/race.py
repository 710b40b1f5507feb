"""Races urwald against its peers: time, error, peak memory and saved size.

Every library grows the same forest on the same float32 array, split 80/20, in a process of its
own and after a warm-up. A ratio is against the fastest peer whose error is within 25% of the best.

    python bench/race.py                                  # the two generated tables
    python bench/race.py --data FOLDER --tables main edge --json race.json --chart race.svg
"""

import json
import sys
from pathlib import Path

import tables
from measure import measure
from peers import FAST_PEERS, PEERS
from report import chart, report

TABLE_SETS = {"main": tables.MAIN, "edge": tables.EDGE, "untuned": tables.UNTUNED}
ALL_PEERS = [*(name for name in PEERS if name != "urwald"), "ranger"]


def arguments():
    parser = tables.parser(__doc__)
    add = parser.add_argument
    add("--tables", nargs="+", help=f"names, or {', '.join(TABLE_SETS)}; by default all there are")
    add("--peers", nargs="*", default=FAST_PEERS, choices=[*ALL_PEERS, "all"])
    add("--rows", type=int, help="take at most this many rows of each table")
    add("--trees", type=int, default=100)
    add("--threads", type=int, default=2)
    add("--repeats", type=int, default=5, help="the best of this many runs counts")
    add("--budget", type=float, default=3, help="seconds after which a fit is not repeated")
    add("--json", type=Path, help="write the figures here, after each measurement")
    add("--update", action="store_true", help="keep the figures in --json that are not rerun")
    add("--peers-only", action="store_true", help="leave urwald out")
    add("--chart", type=Path, help="a .png or .svg file to draw")
    return parser.parse_args()


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), "unknown")


def main():
    options = arguments()
    found = sorted(path.stem for path in options.data.glob("*.parquet")) if options.data else []
    wanted = options.tables or [*tables.GENERATED, *found]
    names = [name for word in wanted for name in TABLE_SETS.get(word, [word])]
    peers = ALL_PEERS if "all" in options.peers else options.peers
    setting = {"processor": processor(), "threads": options.threads, "trees": options.trees}
    run = {"setting": setting | {"rows": options.rows or "all"}, "tables": {}}
    if options.update and options.json and options.json.exists():
        earlier = json.loads(options.json.read_text())
        if earlier["setting"] != run["setting"]:
            raise SystemExit(f"{options.json} was measured with {earlier['setting']}")
        run = earlier

    for name in names:
        table = tables.load(name, options.data, options.rows)
        for library in peers if options.peers_only else ["urwald", *peers]:
            result = measure(
                library,
                table,
                repeats=options.repeats,
                budget=options.budget,
                n_estimators=options.trees,
                n_jobs=options.threads,
            )
            if result is None:
                continue
            print(name, library, result, file=sys.stderr)
            run["tables"].setdefault(name, {})[library] = result
            if options.json:
                options.json.write_text(json.dumps(run, indent=1) + "\n")
    print(report(run))
    if options.chart:
        chart(run, options.chart)


if __name__ == "__main__":
    main()
