"""Who approved each line of a file, from git's blame and the audit's chains.

Each module builds on those above it:

    past     a project's commits, read one by one, and the audit's notes of any few
    ends     the commits that complete a file's runs
    steps    the stretches of a file's history that runs or exceptions vouch for
    lineage  those of the steps that one file took, through its renames
    runs     a run's attestors, agents, checks and warnings
    lines    each line's status and runs
"""
