"""Themes, read from the shipped YAML files and the user's own."""

from pathlib import Path

from textual.color import Color, ColorParseError
from textual.theme import Theme

from studio.document import Document
from studio.errors import StudioError
from studio.locations import config_folder, shipped

DEFAULT_THEME = "dark"
ROLES = ("background", "surface", "panel", "foreground", "muted", "primary", "accent", "success", "warning", "error")


def load_themes() -> tuple[dict[str, Theme], list[str]]:
    """The themes by name, and a message for each file that is not one."""
    themes: dict[str, Theme] = {}
    failures = []
    for folder in (shipped("themes"), config_folder() / "themes"):
        for path in sorted(folder.glob("*.y*ml")):
            try:
                theme = _read(path, themes)
                themes[theme.name] = theme
            except StudioError as error:
                failures.append(str(error))
    return themes, failures


def colours(theme: Theme) -> dict[str, str]:
    return {role: theme.variables["muted"] if role == "muted" else getattr(theme, role) for role in ROLES}


def _read(path: Path, known: dict[str, Theme]) -> Theme:
    document = Document.load(path)
    if not isinstance(settings := document.data, dict):
        raise StudioError(f"The theme {path} is not a YAML mapping of colours.")
    dark = settings.get("dark") is not False
    base = known.get("dark" if dark else "light")
    chosen = colours(base) if base else {}
    for role in settings.keys() - {"name", "dark"}:
        if role not in ROLES:
            raise StudioError(f"The theme {path} has `{role}`, which is not one of: {', '.join(ROLES)}.")
        try:
            chosen[role] = Color.parse(str(settings[role])).hex6
        except ColorParseError:
            raise StudioError(
                f"In the theme {path}, `{role}` is not a colour. Write it in quotes: '#7aa2f7'."
            ) from None
    variables = {"muted": chosen.pop("muted"), "scrollbar": chosen["panel"], "border": chosen["primary"]}
    variables |= {"block-cursor-background": chosen["primary"], "block-cursor-foreground": chosen["background"]}
    variables |= {"scrollbar-background": chosen["background"], "scrollbar-corner-color": chosen["background"]}
    name = str(settings.get("name", path.stem))
    return Theme(name, secondary=chosen["accent"], dark=dark, variables=variables, **chosen)  # type: ignore[arg-type]
