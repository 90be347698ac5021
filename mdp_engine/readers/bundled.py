"""The worlds, schemas and starter files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled_worlds() -> dict[str, Path]:
    """By name: a YAML world goes by its stem, and a lab file by its whole name."""
    files = (path for path in _folder("worlds").iterdir() if path.suffix in (".yaml", ".lab"))
    return dict(sorted((path.name.removesuffix(".yaml"), path) for path in files))


def schemas() -> dict[str, Path]:
    """The JSON schema of each kind of file."""
    return {path.stem: path for path in sorted(_folder("schemas").glob("*.json"))}


def starters() -> dict[str, Path]:
    """A commented file to begin from, for each kind of world."""
    return {path.stem: path for path in sorted((_PACKAGE / "readers" / "starters").glob("*.*"))}


def _folder(name: str) -> Path:
    """A wheel holds the folder inside the package, and a checkout beside it."""
    installed = _PACKAGE / f"bundled_{name}"
    return installed if installed.is_dir() else _PACKAGE.parent / name
