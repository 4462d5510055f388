"""Times whole processes in alternating pairs. As a program, it prints the seconds and the MiB of one command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]
HEADER = "| Job | Seconds | Ratio (least to most) | Peak MiB |\n|---|---|---|---|"


@dataclass
class Side:
    """Commands that are timed together, after a `prepare` that is not."""

    commands: list[Command]
    prepare: Callable[[], object] = lambda: None
    environment: dict[str, str] = field(default_factory=dict)

    def run(self) -> tuple[float, float]:
        """Seconds, and the peak of resident memory in MiB."""
        self.prepare()
        # So that neither side pays for what the other left unwritten.
        os.sync()
        started, peak = time.perf_counter(), 0
        for command in self.commands:
            with tempfile.TemporaryFile() as log:
                child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | self.environment)
                _, status, usage = os.wait4(child.pid, 0)
                if status != 0:
                    log.seek(0)
                    sys.exit(f"{command} failed:\n{log.read().decode()}")
                peak = max(peak, usage.ru_maxrss)
        return time.perf_counter() - started, peak / 1024


def run(*command: str | Path) -> None:
    Side([command]).run()


def compare(title: str, ours: Side, theirs: Side, pairs: int) -> None:
    """Prints a row of the table. A first pair warms the caches, and does not count."""
    samples = []
    for turn in range(pairs + 1):
        first, second = (side.run() for side in ((ours, theirs) if turn % 2 else (theirs, ours)))
        samples.append((*first, *second) if turn % 2 else (*second, *first))
    ratios = sorted(sample[0] / sample[2] for sample in samples[1:])
    our_time, our_peak, their_time, their_peak = map(statistics.median, zip(*samples[1:], strict=True))
    ratio = f"{statistics.median(ratios):.3g} ({ratios[0]:.3g} to {ratios[-1]:.3g})"
    print(f"| {title} | {our_time:.3g} / {their_time:.3g} | {ratio} | {our_peak:.0f} / {their_peak:.0f} |", flush=True)


if __name__ == "__main__":
    print(*Side([sys.argv[1:]]).run())
