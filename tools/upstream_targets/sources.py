"""Downloads upstream's targets, and fits them to moto. They are GPL, so they stay under target/."""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

WANTED = re.compile(r"[^/]+/ansible_collections/(amazon|community)/aws/tests/integration/(.+)")

# The files, a pattern in them, and its replacement.
ADJUSTMENTS = [
    # moto's IPv6 ranges never settle into the state that the set-up waits for.
    ("amazon/targets/setup_ec2_instance_env/tasks/main.yml", r"(?m)^ +ipv6_cidr:.*$", ""),
    # moto is reset after each target, so the shared clean-up is only lost time.
    ("amazon/targets/setup_ec2_instance_env/tasks/cleanup.yml", r"(?s)\A.+", "[]"),
    # Nothing changes in moto while a test sleeps. Line numbers must stay as they are.
    ("*/targets/*/tasks/*.y*ml", r"(pause:\n +)(seconds|minutes): \d+", r"\1seconds: 1"),
    ("*/targets/*/tasks/*.y*ml", r"(?m)^( +retries): \d+$", r"\1: 2"),
]


def fetch(source: str, folder: Path) -> Path:
    """Gives the folder that holds amazon/targets and community/targets."""
    name = source.replace("==", "-")
    archive, unpacked = folder / f"{name}.tar.gz", folder / name
    if unpacked.exists():
        return unpacked
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--no-binary", "ansible", "--dest", folder, source], check=True)
    partial = folder / f"{name}.partial"
    shutil.rmtree(partial, ignore_errors=True)
    with tarfile.open(archive) as members:
        for member in members:
            if member.isfile() and (match := WANTED.fullmatch(member.name)):
                member.name = f"{match[1]}/{match[2]}"
                members.extract(member, partial, filter="data")
    for files, pattern, replacement in ADJUSTMENTS:
        for path in partial.glob(files):
            path.write_text(re.sub(pattern, replacement, path.read_text()))
    return partial.rename(unpacked)
