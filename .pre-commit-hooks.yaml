- id: studio-lint
  name: Lint data contracts
  description: Check ODCS data contracts against the standard, without a database.
  entry: studio lint
  language: python
  files: (?i)(\.odcs|(^|/)datacontract)\.ya?ml$
