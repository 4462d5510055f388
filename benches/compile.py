"""The compile times in docs/performance.md: the first release beside this checkout's last commit.

`benches/run compile` starts this. It takes one to three hours on two cores. A first build is made
once for each commit, and remembered under `--work`.
"""

import argparse
import json
import os
import platform
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from timing import HEADER, Side, compare, run

FIRST_RELEASE = "3cc64a4"
CHECKOUT = Path(__file__).resolve().parent.parent
# The flag that the manual gives for real volumes.
OPTIMISED = {"RUSTFLAGS": "-C target-cpu=x86-64-v3" if platform.machine() == "x86_64" else ""}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Revision:
    """A fresh clone, and a starter that depends on it."""

    def __init__(self, name: str, work: Path) -> None:
        commit = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "--short", name], text=True).strip()
        self.folder = work / commit
        self.clone, self.starter = self.folder / "clone", self.folder / "starter"
        if not self.clone.exists():
            run("git", "clone", "--no-checkout", CHECKOUT, self.clone)
            run("git", "-C", self.clone, "checkout", commit)
            run("cargo", "fetch", "--locked", "--manifest-path", self.clone / "Cargo.toml")

    def first_build(self, project: Path, flags: list[str], environment: dict[str, str]) -> float:
        """Core-minutes, which other work on the machine disturbs less than it does the clock."""
        record = self.folder / f"{project.name}.json"
        if not record.exists():
            shutil.rmtree(project / "target", ignore_errors=True)
            before = processor_seconds()
            Side([["env", "-C", project, "cargo", "run", "--timings", *flags]], environment=environment).run()
            record.write_text(json.dumps((processor_seconds() - before) / 60))
        return float(json.loads(record.read_text()))

    def first_run(self) -> float:
        return self.first_build(self.clone, [], {})

    def first_optimised_run(self) -> float:
        if not self.starter.exists():
            self.write_starter()
            # The same versions on every day.
            shutil.copy(self.clone / "Cargo.lock", self.starter)
        return self.first_build(self.starter, ["--release"], OPTIMISED)

    def write_starter(self) -> None:
        tool = self.clone / "runtime/starter/Cargo.toml"
        if tool.exists():
            new: list[str | Path] = ["lakeform", "new", self.starter, "--path", self.clone]
            run("cargo", "run", "--manifest-path", tool, "--target-dir", self.folder / "tool", "--", *new)
            return
        # The first release has its starter in the README.
        blocks = re.findall(r"```(rust|toml)\S*\n(.*?)```", (self.clone / "README.md").read_text(), re.DOTALL)
        files = {
            "src/main.rs": dict(blocks)["rust"],
            "Cargo.toml": dict(blocks)["toml"].replace("../lakeform/", "../clone/"),
            "data/crm/users.csv": "name,age\nminor,17\nadult,36\n",
        }
        for name, text in files.items():
            (self.starter / name).parent.mkdir(parents=True, exist_ok=True)
            (self.starter / name).write_text(text)

    def editing(self, source: Path, project: Path, flags: list[str], environment: dict[str, str]) -> Side:
        """Gives a filter of the example a number that it never had, and builds."""

        def edit() -> None:
            edited, count = re.subn(
                r"gt\(lit\((-?\d+)\)\)", lambda old: f"gt(lit({int(old[1]) - 1}))", source.read_text()
            )
            assert count == 1
            source.write_text(edited)

        return Side([["env", "-C", project, "cargo", "run", *flags]], edit, environment)

    def edit(self) -> Side:
        self.first_run()
        return self.editing(self.clone / "examples/shop/src/main.rs", self.clone, [], {})

    def optimised_edit(self) -> Side:
        self.first_optimised_run()
        source = self.starter / "src/bin/shop.rs"
        source.parent.mkdir(exist_ok=True)
        shutil.copy(self.clone / "examples/shop/src/main.rs", source)
        shutil.copytree(self.clone / "examples/shop/data", self.starter / "data", dirs_exist_ok=True)
        return self.editing(source, self.starter, ["--release", "--bin", "shop"], OPTIMISED)

    def programs(self) -> Path:
        """The benchmark's jobs, built with the starter's features and profile."""
        self.first_optimised_run()
        shutil.copytree(self.clone / "benches/pipeline/src", self.starter / "src", dirs_exist_ok=True)
        manifest, library = self.starter / "Cargo.toml", '\n[lib]\nname = "lakeform_bench"\n'
        manifest.write_text(manifest.read_text().removesuffix(library) + library)
        flags = ["--release", "--bin", "tpch", "--bin", "many"]
        Side([["env", "-C", self.starter, "cargo", "build", *flags]], environment=OPTIMISED).run()
        return self.starter / "target/release"


def first_builds(title: str, ours: float, theirs: float) -> None:
    print(f"| {title}, in core-minutes | {ours:.3g} / {theirs:.3g} | {ours / theirs:.2f} | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--commit", default="HEAD")
    parser.add_argument("--only", choices=["debug", "optimised"])
    options = parser.parse_args()
    # Each build has a target folder of its own, and only the flags given here.
    for name in ("CARGO_TARGET_DIR", "RUSTFLAGS", "RUSTC_WRAPPER"):
        os.environ.pop(name, None)
    work = options.work.resolve()
    ours, theirs = (Revision(name, work / "compile") for name in (options.commit, FIRST_RELEASE))

    print(HEADER)
    if options.only != "optimised":
        first_builds("The README's `cargo run` on a fresh clone", ours.first_run(), theirs.first_run())
        compare("An edit to a transform, then its result", ours.edit(), theirs.edit(), options.pairs)
    if options.only != "debug":
        first_builds("A starter's first optimised build", ours.first_optimised_run(), theirs.first_optimised_run())
        compare("An edit and its result, optimised", ours.optimised_edit(), theirs.optimised_edit(), options.pairs)
        programs = ["--programs", str(ours.programs()), "--earlier", str(theirs.programs())]
        jobs = Path(__file__).with_name("jobs.py")
        arguments = ["--work", str(work), "--pairs", str(options.pairs), *programs, "earlier"]
        subprocess.run([sys.executable, jobs, *arguments], check=True)


if __name__ == "__main__":
    main()
