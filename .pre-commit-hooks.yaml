- id: gzhooks
  name: changes belong to a run, and the ledger only grows
  entry: gzhooks-hook pre-commit
  language: python
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false
  verbose: true

# `gzhooks` is the next two in one process. `gz init` runs the rest outside pre-commit.

- id: pipeline-gate
  name: guarded changes belong to a run
  entry: commit-gate.py
  language: python
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false
  verbose: true

- id: ledger-guard
  name: the ledger only grows
  entry: ledger-guard.py
  language: python
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false

- id: pipeline-trailer
  name: add the OBPI trailer
  entry: pipeline-trailer.py
  language: python
  stages: [prepare-commit-msg]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: true

- id: state-repair
  name: create missing markers
  entry: state-repair.py
  language: python
  stages: [post-checkout, post-merge, post-rewrite]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false
  verbose: true

- id: pipeline-audit
  name: audit the pushed commits
  entry: pipeline-audit.py
  language: python
  stages: [pre-push]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false
  verbose: true
