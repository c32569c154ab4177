"""What a range of commits changes, and who vouches for each part of that.

The review, the commit check and the audit all ask this package, so they agree. Each
module builds on those above it:

    snapshots    a project's files in one tree
    release_0_1  what a run that 0.1.0 stored vouches for
    commits      what one commit changes in one project, and under which policy
    exceptions   whether the commit may pass with no run
    runs         its runs, and whether they let each file pass: the commit check
    completions  the runs that changed a path, and the commit that completes a run
    chain        whether attested edits lead to a given version of one file
    prefetch     the files that a partial clone must fetch for a range
    history      all of that, over a range: the audit
    edits        what is left for a human to attest: the review
"""
