"""One file a command. The summaries stand here so that `studio --help` imports none of them."""

SUMMARIES = {
    "demo": "Try it all on a sample database.",
    "diff": "Class the changes between two versions of a contract, or of a folder of them.",
    "draft": "Draft a contract from tables, or from a whole schema.",
    "export": "Write a contract in a form that another tool enforces, or as a page.",
    "gate": "Verify all that a table depends on, before it is built.",
    "history": "Show what verify would have said after each past day. PATH is a file or a folder.",
    "import": "Make a contract from dbt YAML, a dbt project or a Soda file.",
    "lint": "Check contracts against the standard, without a database.",
    "negotiate": "Put proposals beside a contract and beside what its data did.",
    "open": "Open the app on a contract or a folder. This is the default.",
    "replay": "Check quarantined records again, send on those that now pass, and keep the rest.",
    "sql": "Print the SQL that measures each rule, without a database.",
    "stream": "Pass on the records that keep a contract, and quarantine the others.",
    "verify": "Check every rule of the contracts against a database. PATH is a file or a folder; the default is here.",
}
