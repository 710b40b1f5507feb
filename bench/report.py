"""Turns the JSON of race.py into Markdown tables and a chart."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

from measure import best_peer
from tables import MAIN, markdown

FIGURES = {
    "fit": ("Fit", "s", 1),
    "predict": ("Batch predict", "ms", 1000),
    "memory": ("Peak memory of a fit", "MB", 1),
    "saved": ("Saved size", "MB", 1),
}
ERROR_REFERENCES = ["scikit-learn", "scikit-learn-intelex"]
LEAST_MEGABYTES = 1  # A smaller rise in a process's peak memory is within the allocator's slack.


def ratios(run, figure):
    """By table, the best peer and its figure over urwald's: above 1 is a win."""
    result = {}
    for table, results in run["tables"].items():
        peer = best_peer(results, figure)
        least = LEAST_MEGABYTES if figure == "memory" else 0
        if peer and min(results.get("urwald", {}).get(figure, 0), results[peer][figure]) > least:
            result[table] = peer, results[peer][figure] / results["urwald"][figure]
    return result


def libraries(run, figure):
    """Those that have the figure, or failed, on some table."""
    pairs = [pair for results in run["tables"].values() for pair in results.items()]
    return list(dict.fromkeys(name for name, r in pairs if figure in r or "failed" in r))


def cells(run, results, figure, scale=1):
    found = [results.get(name, {}) for name in libraries(run, figure)]
    return [r[figure] * scale if figure in r else "failed" if "failed" in r else "" for r in found]


def figure_section(run, figure):
    title, unit, scale = FIGURES[figure]
    won = ratios(run, figure)
    rows = [
        [table, *cells(run, results, figure, scale), *won.get(table, ("", ""))]
        for table, results in run["tables"].items()
    ]
    text = f"## {title}, {unit}\n\n"
    text += markdown(["table", *libraries(run, figure), "best peer", "ratio"], rows)
    if main := [ratio for table, (_, ratio) in won.items() if table in MAIN and ratio > 0]:
        text += f"\n\nOn {len(main)} main table(s): geometric mean {geometric_mean(main):.2f}, "
        text += f"least {min(main):.2f}."
    return text


def error_section(run):
    rows = []
    for table, results in run["tables"].items():
        errors = {name: result["error"] for name, result in results.items() if "error" in result}
        reference = min((errors[name] for name in ERROR_REFERENCES if name in errors), default=0)
        ratio = errors["urwald"] / reference if reference and "urwald" in errors else ""
        rows.append([table, *cells(run, results, "error"), ratio])
    header = ["table", *libraries(run, "error"), "urwald / better of scikit-learn and intelex"]
    return "## Error: misclassification rate or RMSE\n\n" + markdown(header, rows)


def proba_section(run):
    ours = {table: results.get("urwald", {}) for table, results in run["tables"].items()}
    rows = [
        [t, r["proba"] * 1000, r["proba"] / r["predict"]] for t, r in ours.items() if "proba" in r
    ]
    return "## urwald's predict_proba\n\n" + markdown(["table", "ms", "over predict"], rows)


def report(run):
    versions = {
        name: result["version"]
        for results in run["tables"].values()
        for name, result in results.items()
        if "version" in result
    }
    head = ", ".join(f"{key}: {value}" for key, value in run["setting"].items())
    head += ". " + ", ".join(f"{name} {version}" for name, version in versions.items()) + "."
    sections = [figure_section(run, figure) for figure in FIGURES]
    return "\n\n".join([head, *sections, error_section(run), proba_section(run)])


def chart(run, path):
    from matplotlib.figure import Figure

    tables = list(run["tables"])
    picture = Figure(figsize=(11, 1.3 + 0.3 * len(tables)), layout="constrained")
    panels = picture.subplots(1, len(FIGURES), sharey=True)
    for panel, (figure, (title, _, _)) in zip(panels, FIGURES.items(), strict=True):
        won = {tables.index(table): ratio for table, (_, ratio) in ratios(run, figure).items()}
        colors = ["#2e7d4f" if ratio >= 1 else "#c0392b" for ratio in won.values()]
        bars = panel.barh(list(won), list(won.values()), color=colors)
        panel.bar_label(bars, fmt="%.1f", padding=2)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=title, xlim=(0, 1.2 * max([1, *won.values()])))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(tables)), tables, parse_math=False)
    panels[0].invert_yaxis()
    picture.supxlabel("the best peer's figure over urwald's (above 1, urwald wins)", size="medium")
    picture.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--chart", type=Path, help="a .png or .svg file to draw")
    arguments = parser.parse_args()
    run = json.loads(arguments.json.read_text())
    print(report(run))
    if arguments.chart:
        chart(run, arguments.chart)


if __name__ == "__main__":
    main()
