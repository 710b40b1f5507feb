"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import urwald

PAGE = Path(__file__).resolve().parents[1] / "docs" / "api.md"
HEADER = """\
# API reference

`python scripts/api_reference.py` writes this page from the docstrings. A method or a parameter that
several estimators share is described at the first of them. They also have scikit-learn's
`get_params`, `set_params` and `set_*_request`."""
LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns", "See Also"}


def signature(name, thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # An exception class.
        return name
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    call = f"{name}{inspect.Signature(bare)}"
    return textwrap.fill(call, 100, subsequent_indent="    ", break_on_hyphens=False)


def entries(body, described):
    """A numpydoc list as bullets, without those of `described`, to which the others are added."""
    bullets, shared = [], []
    for head, text in re.findall(r"^(\S.*)((?:\n+ .*)*)", body, re.MULTILINE):
        name, _, kind = head.partition(" : ")
        text = " ".join(text.split())
        if (name, text) in described:
            shared.append(f"`{name}`")
        else:
            bullets.append(f"- `{name}`" + (f" ({kind})" if kind else "") + (text and f": {text}"))
        described.add((name, text))
    return "\n".join(bullets + [f"- As above: {', '.join(shared)}."] * bool(shared))


def markdown(docstring, described):
    summary, *rest = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", docstring)
    # Indented examples after "::" are code blocks in Markdown too.
    parts = [summary.replace("::\n", ":\n")]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title in LISTS:
            body = entries(body, described)
        elif title == "Examples":
            body = f"```pycon\n{body}\n```"
        parts += [f"**{title}**", body]
    return parts


def members(cls):
    """The public methods and properties that urwald defines, but for listed attributes."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", getattr(member, "func", member))
        ours = inspect.isfunction(function) and function.__module__.startswith("urwald")
        # A fitted attribute that the class does not list belongs to the other task.
        listed = name.endswith("_") or f"\n{name} : " in (inspect.getdoc(cls) or "")
        if ours and not listed and not name.startswith("_") and name != "set_params":
            yield name, member


def sections(name, thing, described, depth=2):
    yield f"{'#' * depth} {name}"
    if callable(thing):
        yield f"```text\n{signature(name.rpartition('.')[2], thing)}\n```"
    is_forest = inspect.isclass(thing) and issubclass(thing, urwald._base.BaseForest)
    yield from markdown(inspect.getdoc(thing) or "", described if is_forest else set())
    if inspect.ismodule(thing):
        for child in thing.__all__:
            yield from sections(f"{name}.{child}", getattr(thing, child), described, depth + 1)
    elif inspect.isclass(thing):
        found = list(members(thing))
        if inherited := [f"`{child}`" for child, member in found if member in described]:
            yield f"Methods as above: {', '.join(inherited)}."
        for child, member in found:
            if member not in described:
                described.add(member)
                yield from sections(f"{name}.{child}", member, described, depth + 1)


def reference():
    described = set()
    parts = [HEADER]
    # The estimator that has the most to describe comes first.
    for name in sorted(urwald.__all__, key=lambda name: not name.startswith("RandomForest")):
        parts += sections(name, getattr(urwald, name), described)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
