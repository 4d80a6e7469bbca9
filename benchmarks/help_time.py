"""How long `--help` takes, in a new process: the list of commands, and the slowest command's.

python benchmarks/help_time.py
"""

import subprocess
import sys
import time

from dataset_factory import COMMANDS
from dataset_factory.schemas.flags import command_words


def seconds(*words: str) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "dataset_factory", *words, "--help"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


if __name__ == "__main__":
    print(f"--help: {sorted(seconds() for _ in range(5))[2]:.2f} s")
    slowest, name = max((seconds(*command_words(name)), name) for name in COMMANDS)
    print(f"{' '.join(command_words(name))} --help, the slowest: {slowest:.2f} s")
