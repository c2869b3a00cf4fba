"""Prints the licences and notices of all that is linked into the programs, which a binary package owes."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

NOTICE = re.compile(r"(unlicense|licen[cs]e|copying|copyright|notice)(?!.*\.(rs|yml)$)", re.IGNORECASE)
LGPL_PLACES = [Path("/usr/share/common-licenses/LGPL-2.1"), Path("/usr/share/licenses/glibc/COPYING.LIB")]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def linked_crates() -> list[dict[str, Any]]:
    tree = output("cargo", "tree", "--locked", "-p", "tiltyard", "-e", "normal", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = output("cargo", "metadata", "--locked", "--format-version", "1")
    crates = json.loads(metadata)["packages"]
    return [
        crate for crate in crates if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def notices(crate: dict[str, Any]) -> set[str]:
    """Code that a crate bundles has its notices in the folders below."""
    root = Path(crate["manifest_path"]).parent
    files = [path for path in root.rglob("*") if NOTICE.match(path.name) and path.is_file()]
    shipped = [path for path in files if "tests" not in path.relative_to(root).parts]
    return {path.read_text(encoding="utf-8", errors="replace").strip() for path in shipped}


def main() -> None:
    lgpl = next((path for path in LGPL_PLACES if path.exists()), None)
    if lgpl is None:
        sys.exit(f"The C library's licence is in none of {', '.join(map(str, LGPL_PLACES))}")
    c_library = output("getconf", "GNU_LIBC_VERSION").strip()
    holders = defaultdict(list, {lgpl.read_text(encoding="utf-8"): [c_library]})

    print("Tiltyard's programs hold the following work of others. The licences' texts are below the list.\n")
    print(f"{c_library} (LGPL-2.1-or-later), by the Free Software Foundation, https://sourceware.org/glibc")
    print("    It is linked into tiltyard-guest and tiltyard-practice. To link them with another copy,")
    print("    build Tiltyard's source against that copy.")
    print(f"The standard library of {output('rustc', '--version').strip()} (MIT OR Apache-2.0)")
    for crate in linked_crates():
        name = f"{crate['name']} {crate['version']}"
        authors = ", ".join(crate["authors"]) or "its contributors"
        print(f"{name} ({crate['license']}), by {authors}, https://crates.io/crates/{crate['name']}")
        texts = notices(crate)
        if not texts:
            print("    It comes with no notice of its own, so the licence's usual terms apply.")
        for text in sorted(texts):
            holders[text].append(name)
    for text, names in holders.items():
        print(f"\n{'=' * 100}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()
