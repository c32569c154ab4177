# Our hooks.
default_install_hook_types: [pre-commit, pre-merge-commit, prepare-commit-msg, post-checkout, post-merge, post-rewrite, pre-push]
default_stages: [pre-commit, manual]
repos:
  - repo: local
    hooks:
      - {id: mine, name: mine, entry: "true", language: system, always_run: true}
  - repo: local
    hooks:
      - id: pipeline-gate
        name: guarded changes belong to a run
        entry: commit-gate.py
        language: system
        stages: [pre-commit]
        always_run: true
        pass_filenames: false
        verbose: true
      - id: ledger-guard
        name: the ledger only grows
        entry: ledger-guard.py
        language: system
        stages: [pre-commit, pre-merge-commit]
        always_run: true
        pass_filenames: false
      - id: pipeline-trailer
        name: add the OBPI trailer
        entry: pipeline-trailer.py
        language: system
        stages: [prepare-commit-msg]
        always_run: true
        pass_filenames: true
      - id: state-repair
        name: create missing markers
        entry: state-repair.py
        language: system
        stages: [post-checkout, post-merge, post-rewrite]
        always_run: true
        pass_filenames: false
        verbose: true
      - id: pipeline-audit
        name: audit the pushed commits
        entry: pipeline-audit.py
        language: system
        stages: [pre-push]
        always_run: true
        pass_filenames: false
        verbose: true
