from studio.document.files import write_text
from studio.errors import StudioError
from studio.formats.ci import PIPELINES, Pipeline
from studio.tui.app import StudioApp
from studio.tui.widgets.dialog import Choice, Picker


def set_up_pipeline(app: StudioApp) -> None:
    folder = app.workspace.folder.resolve()
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if root is None:
        raise StudioError(f"{folder} is not in a git repository. Run `git init` there first.")

    def write(pipeline: Pipeline) -> None:
        if (path := root / pipeline.file).exists():
            raise StudioError(f"{pipeline.file} already exists. Add the job from docs/ci.md to it.")
        write_text(path, pipeline.text)
        settings = "`STUDIO_SOURCE` to where pip finds Contract Studio, and the secret `STUDIO_DB` to a read-only URL"
        app.say(f"✓ Wrote {pipeline.file}. In the CI's settings, set {settings}.", "success")

    app.ask(Picker("Set up the CI check", [Choice(each, name, each.file) for name, each in PIPELINES.items()]), write)
