import shlex
from pathlib import Path

import click

from loopcraft.cli.output.terminal import print_text
from loopcraft.errors import UsageError


@click.command("new")
@click.argument("template", required=False)
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--describe", metavar="TEXT", help="Have a model draft the loop from a description.")
@click.option("--model", metavar="NAME", help="The model that drafts it, and then writes in it.")
def command(
    template: str | None, file: Path | None, describe: str | None, model: str | None
) -> None:
    """Write a template to FILE, by default TEMPLATE.yaml. With no TEMPLATE, list them.

    With --describe there is no template, so the only argument is FILE, by default loop.yaml.
    """
    if describe is not None:
        _write_draft(describe, model, template, file)
        return
    if model:
        raise UsageError("--model is for --describe. A template uses the default models.")
    from loopcraft import gallery
    from loopcraft.spec.validation.outline import Outline

    if template is None:
        for name in gallery.NAMES:
            print_text(f"{name:<18} {gallery.template(name).loop.description}")
        return
    selected = gallery.template(template)
    file = _unused_file(file or Path(), template)
    examples = {f"{file.stem}.examples.jsonl": selected.examples}
    for name, text in (selected.references | selected.samples | examples).items():
        path = file.parent / name
        print_text(f"Kept {path}, which is there already." if path.exists() else _write(path, text))
    print_text(f"{_write(file, selected.text)} Run it: loopcraft run {shlex.quote(str(file))}")
    outline = Outline(selected.loop.document())
    checks = (check for node in outline.nodes for _, check in outline.commands(node))
    for name in dict.fromkeys(check["command"] for check in checks):
        print_text(f"It needs {name}, registered once: loopcraft commands add {name}")


def _write_draft(description: str, model: str | None, name: str | None, extra: Path | None) -> None:
    from loopcraft import gallery
    from loopcraft.workspace import open_workspace

    if extra or name in gallery.NAMES:
        raise UsageError("Give a template or --describe, not both.")
    # The file is checked first, so that no call is paid for in vain.
    file = _unused_file(Path(name or "."), "loop")
    open_workspace()
    from loopcraft.engine.descriptions import format_spend
    from loopcraft.sdk.draft_loop import draft_loop

    drafted = draft_loop(description, model)
    print_text(
        f"Drafted “{drafted.loop.name}” with {drafted.model}: {format_spend(drafted.spend)}."
    )
    try:
        written = _write(file, drafted.text)
    except UsageError:
        print_text(drafted.text)
        raise
    inputs = "".join(f" --input {name}=..." for name in drafted.loop.inputs)
    print_text(f"{written} Edit it, then run it: loopcraft run {shlex.quote(str(file))}{inputs}")


def _unused_file(path: Path, default_name: str) -> Path:
    file = path / f"{default_name}.yaml" if path.is_dir() else path
    if file.exists():
        raise UsageError(f"{file} already exists. Name another file.")
    return file


def _write(path: Path, content: str | bytes) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return f"Wrote {path}."
