"""α-CLEVR from nothing to its tables: render it, spoil its labels, and run every method on it.

    python benchmarks/alpha_clevr.py WORK [--backbone resnet101.tv_in1k] [--seeds 5]

It writes WORK/tables.md, with each table under the command that made it. A run that was stopped
goes on where it was. Further options, such as `--classes att_splits.mat`, go to `generate`.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from measuring import COMMAND

#: The ZSLA paper's rates of wrong labels.
RATES = "--walr 0.1 --walr 0.3 --walr 0.5"


def steps(backbone: str, seeds: int, design: str) -> list[tuple[str | None, str]]:
    """Each step's command, with a title if it prints a table."""
    papers = f"alpha --backbone {backbone} --vectors vectors.txt --seeds {seeds}"
    return [
        (None, f"dataset-factory generate alpha {RATES} {design}"),
        (None, "dataset-factory annotate alpha"),
        (None, f"dataset-factory annotate alpha --method zsla --backbone {backbone}"),
        (None, "make_word_vectors.py vectors.txt alpha"),
        ("`factored` by rate of wrong labels", "factored.py alpha --walr 0 0.1 0.3 0.5"),
        ("`factored` by kind", "factored.py alpha --walr 0.3 --kind similar missing spurious"),
        ("Class signatures", f"gzsl_table.py alpha default factored zsla --seeds {seeds}"),
        ("The forest", "dataset-factory evaluate forest alpha --config factored"),
        ("ZSLA and its baselines", f"annotator_tables.py methods {papers} --walr 0 {RATES}"),
        ("GZSL on their labels", f"annotator_tables.py reannotation {papers}"),
    ]


def printed_by(command: str, work: Path) -> str:
    program, *arguments = shlex.split(command)
    script = [sys.executable, str(Path(__file__).with_name(program).absolute())]
    words = [*(script if program.endswith(".py") else COMMAND), *arguments]
    return subprocess.run(words, cwd=work, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--backbone", default="resnet50.tv_in1k", help="of the paper's methods")
    parser.add_argument("--seeds", type=int, default=3, help="of the GZSL methods")
    given, design = parser.parse_known_args()
    given.work.mkdir(parents=True, exist_ok=True)
    (tables := given.work / "tables.md").touch()
    for title, command in steps(given.backbone, given.seeds, shlex.join(design)):
        shown, written = f"`{command.strip()}`\n\n", tables.read_text("utf-8")
        if shown not in written:
            print(command, flush=True)
            text = printed_by(command, given.work)
            table = text if text.startswith("|") else f"```\n{text}```\n"
            section = f"## {title}\n\n{shown}{table}\n" if title else shown
            tables.write_text(written + section, "utf-8")
    print(f"The tables are in {tables}.")


if __name__ == "__main__":
    main()
