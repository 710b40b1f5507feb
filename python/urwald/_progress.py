"""The progress bar of long calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]


@contextmanager
def progress(verbose: int, description: str) -> Iterator[Progress | None]:
    """Yield the callback that the core reports to, or None if nothing is to be shown."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm  # Slow to import, and seldom needed.

    with tqdm(desc=description) as bar:

        def report(done: int, total: int) -> None:
            if done == total != bar.total and bar.total:
                return  # A stage that is over before it was seen is not worth a new bar.
            if total != bar.total or done < bar.n:
                bar.reset(total)
            bar.update(done - bar.n)

        yield report
        # A call may need fewer steps than it allowed for, or none.
        bar.total = bar.total or 1
        bar.update(bar.total - bar.n)
