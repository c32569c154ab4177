- id: pipeline-gate
  name: guarded changes belong to a run
  entry: commit-gate.py
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true

- id: ledger-guard
  name: the ledger only grows
  entry: ledger-guard.py
  language: python
  stages: [pre-commit, pre-merge-commit]
  always_run: true
  pass_filenames: false

- id: pipeline-trailer
  name: add the OBPI trailer
  entry: pipeline-trailer.py
  language: python
  stages: [prepare-commit-msg]
  always_run: true
  pass_filenames: true

- id: state-repair
  name: create missing markers
  entry: state-repair.py
  language: python
  stages: [post-checkout, post-merge, post-rewrite]
  always_run: true
  pass_filenames: false
  verbose: true

- id: pipeline-audit
  name: audit the pushed commits
  entry: pipeline-audit.py
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
