"""Asks git what a program changed, and reports what the gate would not have allowed.

No parser can tell what a formatter or a script will write, so the watch scans the work
tree afterwards. It only advises, and changes none of the project's files.

A scan compares one `git status` with the conversation's `Memory` of the last scan, and
is done if the two agree. Otherwise `changes` picks out what to hold against the agent,
and `report` puts that in words, with the ways to keep it and to undo it.
"""
