"""What several test modules share."""

import subprocess
import sys


def cli(*args, ok=True, **options):
    """Run the real command. A failure must be a message, never a traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "dataset_factory", *map(str, args)],
        capture_output=True,
        text=True,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done
