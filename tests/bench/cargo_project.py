"""A Cargo workspace with no dependencies: two crates use a third, whose revision gets edited."""

import contextlib
import dataclasses
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from process import Command, run
from sampling import require
from scratch import Scratch, scratch_with

TEST = "cargo test"
EDITED = "base/src/lib.rs"
DEPENDENTS = ("left", "right")
FUNCTION = """
pub fn scale_by_{n}(values: &[u32]) -> Vec<u32> {{
    values.iter().map(|value| value * {n}).collect()
}}

#[test]
fn scales_by_{n}() {{
    assert_eq!(scale_by_{n}(&[1]), [{n}]);
}}
"""
FUNCTIONS = "".join(FUNCTION.format(n=n) for n in range(50))
# It writes to stdout itself, since the test harness would hold back a `println!`.
REVISION_TEST = """
#[test]
fn names_its_revision() {
    let line = format!("tested revision {}.\\n", base::REVISION);
    std::io::Write::write_all(&mut std::io::stdout(), line.as_bytes()).unwrap();
}
"""


def revision_line(revision: int) -> str:
    return f"pub const REVISION: u32 = {revision};"


def base_source(revision: int) -> str:
    return f"{revision_line(revision)}\n{FUNCTIONS}"


def require_tested(name: str, revision: int, output: str) -> None:
    tested = output.count(f"tested revision {revision}.") == len(DEPENDENTS)
    require(tested, f"{name} did not test the edit. Its output ended:\n{output[-2000:]}")


def manifest(name: str) -> str:
    return f'[package]\nname = "{name}"\nedition = "2021"\n[dependencies]\n'


def files() -> Iterator[tuple[str, str]]:
    yield ".gitignore", "/target\n"
    yield "Cargo.toml", f'[workspace]\nresolver = "2"\nmembers = {["base", *DEPENDENTS]}\n'
    yield "base/Cargo.toml", manifest("base")
    yield EDITED, base_source(0)
    for name in DEPENDENTS:
        yield f"{name}/Cargo.toml", manifest(name) + 'base = { path = "../base" }\n'
        yield f"{name}/src/lib.rs", FUNCTIONS + REVISION_TEST


def toolchain() -> Path:
    """The folder with cargo itself, since rustup's stand-in finds nothing in a scratch home."""
    require(shutil.which("rustc"), "rustc is not on PATH. Install Rust from https://rustup.rs.")
    return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip(), "bin")


def test_in_place(scratch: Scratch, revision: int) -> float:
    elapsed = run(Command(["bash", "-c", TEST]), scratch)
    require_tested("cargo", revision, scratch.log.read_text())
    return elapsed


@contextlib.contextmanager
def built_cargo_project() -> Iterator[Scratch]:
    with scratch_with(files()) as plain:
        scratch = dataclasses.replace(plain, toolchains=(toolchain(),))
        test_in_place(scratch, 0)
        scratch.commit()
        yield scratch
