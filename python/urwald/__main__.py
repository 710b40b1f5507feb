"""``python -m urwald`` tells a C++ build where the installed package keeps its headers."""

from __future__ import annotations

import argparse
from pathlib import Path

from urwald import _core


def main() -> None:
    """Print the folder that the command line asks for."""
    parser = argparse.ArgumentParser(
        prog="python -m urwald", description="Locate urwald's C++ library."
    )
    choice = parser.add_mutually_exclusive_group(required=True)
    for flag, folder, purpose in [
        ("--cmake-dir", "share/cmake/urwald", "the CMake package, for -Durwald_DIR"),
        ("--include-dir", "include", "the headers, for -I"),
    ]:
        choice.add_argument(flag, dest="folder", action="store_const", const=folder, help=purpose)
    # They lie beside the compiled module, which an editable install keeps apart from this file.
    path = Path(_core.__file__).parent / parser.parse_args().folder
    if not path.is_dir():
        parser.exit(1, f"{path} does not exist; install urwald with pip\n")
    print(path)


if __name__ == "__main__":
    main()
