"""The core's limits, for refusing an input before the work of reading it."""

_LIMITS = {"rows": 2_000_000_000, "columns": 2**24, "classes": 2**20, "outputs": 2**16}


def check_limit(argument: str, count: int, things: str) -> None:
    """Refuse an argument that has too many rows, columns, classes or outputs."""
    if count > _LIMITS[things]:
        raise ValueError(f"{argument} has {count} {things}, and the limit is {_LIMITS[things]}")
