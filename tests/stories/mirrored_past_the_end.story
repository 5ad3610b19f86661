# A mirror copies a commit before any record. The consumer would miss all that comes below it.
topic 1
polls
commit 0 500
incidents beyond_end 500 resume=0 open
verdicts incident=critical
