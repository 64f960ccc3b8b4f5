"""What a program can see under bubblewrap: the system, its own installation, and its folder."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from loopcraft.sandbox.program import CannotStart, Program

FOLDER = "/draft"
FOLDER_BYTES = 64_000_000

_NOBODY = "65534"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime")
_APART = (
    *("--unshare-all", "--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY, "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"),
)
_WAY_OUT = "or let an administrator register the command with --no-isolation"


def find() -> str:
    """Raises CannotStart."""
    if not (path := shutil.which("bwrap")):
        raise CannotStart(
            f"bubblewrap is not installed, so it cannot be isolated. Install it, {_WAY_OUT}"
        )
    _try(path)
    return path


@cache
def _try(path: str) -> None:
    command = [path, *_APART, "--size", "4096", "--tmpfs", "/tmp", *_system(), "true"]
    done = subprocess.run(command, capture_output=True, env={"PATH": os.defpath}, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise CannotStart(
            f"bubblewrap cannot isolate it here ({said}). It needs version 0.7 and user "
            f"namespaces. Mend that, {_WAY_OUT}"
        )


def arguments(program: Program, files: Mapping[str, int], status_pipe: int) -> list[str]:
    """`files` are descriptors to copy into the folder, by name."""
    found = [find(), *_APART, *_system()]
    for folder in ("/tmp", "/dev/shm", FOLDER):
        found += ["--size", str(FOLDER_BYTES), "--tmpfs", folder]
    for path in dict.fromkeys([*map(str, installation(Path(program.argv[0]))), *program.mounts]):
        if not any(Path(path).is_relative_to(folder) for folder in _SYSTEM):
            found += ["--ro-bind", path, path]
    for name, descriptor in files.items():
        found += ["--file", str(descriptor), f"{FOLDER}/{name}"]
    for folder in ("/dev", "/proc", "/"):
        found += ["--remount-ro", folder]
    return [*found, "--chdir", FOLDER, "--json-status-fd", str(status_pipe), "--"]


def _system() -> Iterator[str]:
    for path in (*_SYSTEM, *_SETTINGS):
        if path in _SYSTEM and os.path.islink(path):
            yield from ("--symlink", os.readlink(path), path)
        else:
            yield from ("--ro-bind-try", path, path)


def installation(program: Path, depth: int = 8) -> Iterator[Path]:
    """What it needs to start: itself, its interpreter, and the libraries of either.

    Never a whole prefix, since one such as ~/.local also holds the user's files.
    """
    if not depth or not program.exists():
        return
    prefix = program.parent.parent
    if (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists():
        parts = (prefix / name for name in ("bin", "lib", "lib64", "pyvenv.cfg"))
        yield from filter(Path.exists, parts)
    else:
        yield program
        if program.parent.name == "bin" and any(prefix.glob("lib/python3*/os.py")):
            yield prefix / "lib"
    if program.is_symlink():
        yield from installation(
            Path(os.path.normpath(program.parent / program.readlink())), depth - 1
        )
        return
    with suppress(OSError), program.open("rb") as file:
        if (first := file.readline(1000)).startswith(b"#!/"):
            yield from installation(Path(os.fsdecode(first[2:].split()[0])), depth - 1)
