# A group cannot resume below the log start.
topic 1
write 0 1000
commit 0 35
polls
purge 0 700
incidents overtaken 665 resume=700 open
verdicts incident=critical
