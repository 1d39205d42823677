"""Every key in the app. Bindings, the palette, the help and docs/keys.md all come from these tables.

A key that the panes have means the same on every other screen.
"""

from collections.abc import Iterable
from typing import NamedTuple

from textual.binding import Binding, BindingType

_KEY_NAMES = {"escape": "esc", "left": "←", "right": "→", "ctrl+@": "", "comma": ",", "full_stop": "."}


class Action(NamedTuple):
    """`handler` is a method of the screen or, with dots, a function in `tui/features` that takes the app.

    A feature is imported on first use, which keeps start-up quick. A handler reports errors by raising StudioError.
    """

    keys: str
    handler: str
    title: str
    help: str = ""
    hint: str = ""  # for the bottom line of a screen that covers the panes
    arguments: tuple[object, ...] = ()
    anywhere: bool = False  # its control keys work inside text fields too

    @property
    def command(self) -> str:
        """The action string for a Textual binding."""
        return f"app.do({self.handler!r}, {self.arguments!r})"

    @property
    def shown_keys(self) -> str:
        return " ".join(filter(None, (_KEY_NAMES.get(key, key).replace("ctrl+", "^") for key in self.keys.split())))


def bindings(actions: Iterable[Action]) -> list[BindingType]:
    return [
        Binding(key, action.command, priority=action.anywhere and len(key) > 1)
        for action in actions
        for key in action.keys.split()
    ]


QUIT = "save.actions.quit_app"
_PALETTE = Action(": ctrl+p", "help.show_palette", "Commands", "Search all that the app can do.", anywhere=True)
_HELP = Action("? f1", "help.show_help", "Help", "The keys.", anywhere=True)
MAIN = {
    "Draft": (
        Action("c", "connect.actions.ask_for_database", "Connect to a database", "By URL, file or saved name."),
        Action(
            "d",
            "draft.actions.draft",
            "Draft a contract",
            "From the marked tables, or the table or schema under the cursor.",
        ),
        Action(
            "m",
            "mark",
            "Mark a table or a rule",
            "To draft several tables as one contract, or to change several rules at once.",
        ),
        Action("K", "rules.groups.keep_or_drop", "Keep or drop many rules", "By confidence, source, kind or column."),
        Action(
            "D",
            "draft.drift.find_changes",
            "Update from the database",
            "Added, dropped, retyped and renamed columns, and more suggestions.",
        ),
        Action(
            "I",
            "convert.import_.import_file",
            "Import from dbt or Soda",
            "A YAML file or a dbt project. Shows what became of each check before it opens the contract.",
        ),
        Action(
            "Q",
            "connect.kafka_sample.sample_topic",
            "Sample a Kafka topic",
            "To draft from and verify. No consumer group's offsets move.",
        ),
    ),
    "Edit": (
        Action(
            "space", "rules.actions.toggle", "Keep or drop the rule", "A dropped rule stays in the list, to bring back."
        ),
        Action("enter", "rules.actions.edit", "Edit the rule", "Its values, threshold and severity."),
        Action("a", "rules.actions.add", "Add a rule", "On a column or on the whole table."),
        Action("+ =", "rules.actions.move_threshold", "Raise the threshold", "By one round step.", arguments=(True,)),
        Action("-", "rules.actions.move_threshold", "Lower the threshold", "By one round step.", arguments=(False,)),
        Action("u ctrl+z", "rules.actions.undo", "Undo", "Any edit, from any pane."),
        Action("U ctrl+y", "rules.actions.redo", "Redo", "The edit that was last undone."),
        Action(
            "e",
            "settings.actions.edit_element",
            "Edit the column or table",
            "Its type, description, classification and all else.",
        ),
        Action(
            "P",
            "settings.owner.name_owner",
            "Name the owner and the purpose",
            "The team that answers for the contract, and what the data is for.",
        ),
        Action(
            "O",
            "settings.actions.open_form",
            "Edit the contract's details",
            "Fundamentals, team, roles, servers, service levels, support.",
        ),
        Action(
            "A",
            "settings.actions.add_part",
            "Add a column, table, server…",
            "Or a team member, role, service level or support channel.",
        ),
        Action(
            "X", "settings.actions.remove_part", "Remove the column or table", "With its rules. Undo brings it back."
        ),
        Action(
            "",
            "save.disk_changes.reload",
            "Read the file again",
            "In place of your unsaved edits, which undo brings back.",
        ),
        Action(
            "F f4",
            "lint.actions.fix",
            "Fix the problem under the cursor",
            "With none there, show the first one that has a quick fix.",
            anywhere=True,
        ),
        Action(
            "",
            "lint.actions.fix_everything",
            "Fix all problems",
            "Every quick fix that needs no guess, as one step to undo.",
        ),
        Action(
            "",
            "lint.actions.upgrade",
            "Upgrade to a newer ODCS version",
            "Rewrites what the newer version spells differently.",
        ),
        Action(
            "M",
            "rules.bulk_edits.choose_bulk_edit",
            "Change many rules",
            "Those marked with `m`, or else all that the filter shows.",
        ),
        # Most terminals send ctrl+space as ctrl+@.
        Action(
            "ctrl+space ctrl+@",
            "complete_word",
            "Complete the word",
            "In the YAML: keys, values, and names from the database. Tab does too.",
        ),
        Action(
            "ctrl+e",
            "yaml_text.external_editor",
            "Open in $EDITOR",
            "On a copy. What you save there comes back as one edit.",
            anywhere=True,
        ),
    ),
    "Verify": (
        Action("r", "verify.actions.verify_table", "Verify the table", "Unsaved edits included."),
        Action("v", "verify.actions.verify_rule", "Verify the rule", "One that is left out too."),
        Action("V", "verify.actions.verify_column", "Verify the column", "Every rule on it."),
        Action("R", "verify.actions.verify_all", "Verify everything", "Every open contract."),
        Action("f", "verify.failing_rows.show_rows", "Show the failing rows", "Personal columns are masked."),
        Action(
            "W", "verify.failing_rows.show_rows", "Show the offending values", "The commonest first.", arguments=(True,)
        ),
        Action(">", "verify.failing_rows.turn_page", "Next page", "Of the failing rows.", arguments=(1,)),
        Action("<", "verify.failing_rows.turn_page", "Previous page", "Of the failing rows.", arguments=(-1,)),
        Action("h", "verify.failing_rows.reveal", "Reveal or mask personal columns", "In this rule's failing rows."),
        Action("y", "verify.failing_rows.export_rows", "Export the failing rows", "As CSV, masked as they are shown."),
        Action(
            "o",
            "show_tab",
            "Show coverage",
            "What nothing checks, by column and dimension.",
            arguments=("coverage", True),
        ),
        Action("x", "show_tab", "Try a query", "See its value, and keep it as a rule.", arguments=("scratch", True)),
        Action(
            "w",
            "verify.run_options.choose_options",
            "Verify with a filter or a staging table",
            "Or check the metadata alone.",
        ),
        Action(
            "",
            "verify.actions.verify_on_other_server",
            "Verify on another server",
            "One of those that the contract lists.",
        ),
        Action(
            "H", "verify.history_tab.show_history", "Show the rule's history", "What each past day would have said."
        ),
        Action("g", "verify.gate.gate", "Verify what the table depends on", "Shows the dependency tree."),
    ),
    "Share": (
        Action("s ctrl+s", "save.actions.save", "Review and save", "Shows the diff first.", anywhere=True),
        Action("C", "save.commit.commit", "Commit to git", "The contract and its proposals, and nothing else."),
        Action(
            "E",
            "convert.export.export",
            "Export",
            "To dbt, Soda, grants, Pydantic, JSON Schema or a page, with a preview.",
        ),
        Action(
            "n", "negotiation.actions.negotiate", "Negotiate proposals", "Both sides' terms, beside what the data did."
        ),
        Action(
            "B",
            "negotiation.actions.negotiate_branch",
            "Negotiate a branch",
            "One with terms or answers. It can fetch.",
        ),
        Action("", "negotiation.actions.negotiate_named", "Negotiate a file or a git ref", "A proposal from anywhere."),
        Action(
            "N",
            "negotiation.actions.propose",
            "Propose other terms",
            "As a consumer: start a proposal, or answer a counter-proposal.",
        ),
        Action(
            "",
            "convert.ci_pipeline.set_up_pipeline",
            "Set up the CI check",
            "Writes a pipeline for GitHub Actions or GitLab.",
        ),
    ),
    "Move": (
        Action("1", "focus_pane", "Tables", "Contracts, and tables to draft.", arguments=("tables",)),
        Action("2", "focus_pane", "Rules", "The selected table's promises.", arguments=("rules",)),
        Action("3", "focus_pane", "YAML", "The text, checked as you type.", arguments=("yaml",)),
        Action("4", "show_tab", "Results", "The worst first.", arguments=("results", True)),
        Action("z", "toggle_zoom", "Zoom", "The pane in use takes the whole screen, and back. It is remembered."),
        Action("Z", "toggle_hidden", "Hide the pane", "It then shows only while you are in it. It is remembered."),
        Action("p", "show_tab", "Problems", "Mistakes in the contract itself.", arguments=("problems", True)),
        Action("i", "show_tab", "Evidence", "Why the rule was suggested.", arguments=("evidence",)),
        Action("S", "show_tab", "SQL", "The query behind the rule's result.", arguments=("sql",)),
        Action("]", "turn_tab", "Next tab", "Of pane 4.", arguments=(1,)),
        Action("[", "turn_tab", "Previous tab", "Of pane 4.", arguments=(-1,)),
        Action("/", "open_filter", "Filter", "Find tables or rules by any of their words."),
        Action("escape", "back", "Back", "Cancels the running job, or clears a filter, or leaves the pane."),
        Action("ctrl+f", "search_yaml", "Search the YAML", "Down and up go from match to match.", anywhere=True),
        Action("ctrl+g", "yaml_text.go_to_line", "Go to a line", "Of the YAML.", anywhere=True),
    ),
    "App": (
        Action("q ctrl+q", QUIT, "Quit", "Asks first if there is unsaved work."),
        _PALETTE,
        _HELP,
        Action("T", "theme.choose_theme", "Choose a theme", "It is remembered."),
    ),
}
_UNDO = (Action("u ctrl+z", "undo", "Undo", hint="undo"), Action("U ctrl+y", "redo", "Redo"))
_NEGOTIATING = (
    Action("%", "switch_reading", "Switch a share between each day and the whole table", hint="daily/whole"),
    Action("+ =", "move_threshold", "Raise the threshold", hint="raise", arguments=(True,)),
    Action("-", "move_threshold", "Lower the threshold", hint="lower", arguments=(False,)),
    *_UNDO,
    Action("/", "open_filter", "Filter the terms", hint="filter"),
    Action("r", "measure", "Verify the terms again"),
    Action("H", "choose_time_column", "Choose the history's time column", hint="time column"),
    Action("comma", "move_day", "The day before, in the chart", hint="day", arguments=(-1,)),
    Action("full_stop", "move_day", "The day after", arguments=(1,)),
    Action("<", "move_day", "The failed day before", arguments=(-1, True)),
    Action(">", "move_day", "The failed day after", arguments=(1, True)),
)
ANSWERING = (
    Action("left", "take_producers", "Keep the producer's term, and say why", hint="keep"),
    Action("right", "take_consumers", "Grant the consumer's request", hint="grant"),
    Action("enter", "counter", "Counter, with a reason", hint="counter"),
    Action("t", "take_tightest", "Take the tightest limit that held", hint="tightest"),
    Action("s ctrl+s", "save", "Review and save", hint="save"),
    Action("l", "offer", "Leave it open, and send your counter as an offer", hint="offer"),
    *_NEGOTIATING,
    Action("E", "write_summary", "Export a summary as Markdown", hint="summary"),
)
PROPOSING = (
    Action("enter", "counter", "Ask for another term, with a reason", hint="ask"),
    Action("a", "add", "Ask for a new rule", hint="add"),
    Action("left", "take_producers", "Withdraw, or accept the producer's offer", hint="accept/withdraw"),
    Action("t", "take_tightest", "Ask for the tightest limit that held", hint="tightest"),
    Action("s ctrl+s", "save", "Save the proposal", hint="save"),
    Action("A", "add_column", "Ask for a new column", hint="column"),
    *_NEGOTIATING,
    Action("right", "take_consumers", "Go back to your first request", hint="as first asked"),
)
SETTINGS = (
    Action("enter", "submit", "Change or open the setting", hint="change"),
    Action("left backspace", "go_up", "Go up a level", hint="up"),
    Action("a A", "add", "Add an item to the list", hint="add"),
    Action("X delete", "remove_chosen", "Remove the setting or item", hint="remove"),
    *_UNDO,
    Action("/", "open_filter", "Filter the settings", hint="filter"),
    Action("s ctrl+s", "save", "Review and save", hint="save"),
    Action("<", "move_item", "Move the item up", arguments=(-1,)),
    Action(">", "move_item", "Move the item down", arguments=(1,)),
)
REVIEW = (
    Action("enter s ctrl+s", "submit", "Save"),
    Action("b", "bump", "Bump the version, or take that back"),
    Action("r", "measure", "Verify the changed rules"),
    Action("P", "name_owner", "Name the owner and the purpose"),
    Action("tab", "focus_next", "Go to the changes, the diff or the file's name"),
)
BY_SCREEN = {
    "Negotiating (n)": ANSWERING,
    "Proposing (N)": PROPOSING,
    "In a form (e, O)": SETTINGS,
    "In the review (s)": REVIEW,
}


def screen_bindings(actions: Iterable[Action]) -> list[BindingType]:
    """For a screen that covers the panes: its own actions, and the help and the palette that list them."""
    return bindings([*actions, _HELP._replace(anywhere=False), _PALETTE._replace(anywhere=False)])


def _widget(actions: dict[str, str], priority: bool = False) -> list[BindingType]:
    """Keys that act within one widget, each with an `action_` method of that widget."""
    return [Binding(keys, action, priority=priority) for keys, action in actions.items()]


_STEPS = {"up": "move(-1)", "down": "move(1)"}
APP = _widget({"ctrl+q": f"app.do('{QUIT}')"}, priority=True)
LIST = _widget(
    {
        "up,k": "move(-1)",
        "down,j": "move(1)",
        "pageup": "page(-1)",
        "pagedown": "page(1)",
        "home": "move(-1_000_000_000)",
        "end": "move(1_000_000_000)",
        "enter": "choose",
    }
)
FILTER_BOX = _widget({"escape": "close", "enter,down": "leave"})
TABLES_PANE = _widget({"left": "fold(True)", "right": "fold(False)", "space": "app.do('mark')"})
RULES_PANE = _widget({"m,shift+down": "mark(1)", "shift+up": "mark(-1)", "escape": "unmark"})
DETAILS_PANE = _widget({"left": "app.do('turn_tab', (-1,))", "right": "app.do('turn_tab', (1,))"})
# TextArea's own undo is replaced, since the workspace has the one undo stack.
YAML_EDITOR = _widget(
    {
        "ctrl+z": "app.do('rules.actions.undo')",
        "ctrl+y": "app.do('rules.actions.redo')",
        "tab": "tab",
        "shift+tab": "indent(-1)",
    }
)
YAML_SEARCH = _widget({"escape": "close", "enter,down": "next(1)", "up": "next(-1)"})
COVERAGE_TAB = _widget({"left": "step(-1)", "right": "step(1)"})
SCRATCH_TAB = _widget({"ctrl+r": "try(False)", "ctrl+t": "try(True)"})
HISTORY_TAB = _widget(
    {"left": "step(-1)", "right": "step(1)", "up": "failed_day(-1)", "down": "failed_day(1)", "enter": "choose_column"},
    priority=True,
)
SQL_TAB = _widget({"enter": "copy"})
DIALOG = _widget({"escape": "back", "ctrl+s": "submit"})
FORM = _widget({"up": "app.focus_previous", "down": "app.focus_next"})
PICKER = _widget({**_STEPS, "pageup": "move(-10)", "pagedown": "move(10)"})
VALUE_PROMPT = _widget(_STEPS)
CONNECT_DIALOG = FORM + _widget({"delete": "forget"})
# Tab has priority, so that letters typed just behind it land in the next field.
RULE_FORM = _widget({"ctrl+r": "preview(True)"}) + _widget({"tab": "app.focus_next"}, priority=True)
SETTINGS_FORM = screen_bindings(SETTINGS) + _widget({"left": "app.do('go_up')"}, priority=True)
TERMS_SCREEN = _widget({"escape": "app.do('back')", "q": f"app.do('{QUIT}')"})
DRIFT_DIALOG = _widget({"space": "take"})
FIXES_DIALOG = _widget({"enter": "back"})
HELP_DIALOG = _widget({"question_mark,q,f1": "back"})
SQL_CONSENT = _widget({"y": "agree"})
