# An administrator moves a stopped group past 8,000 records, and then puts it back.
topic 1
write 0 10000
join
commit 0 2000
polls
leave
polls
commit 0 10000
incidents skipped 8000 resume=2000 open
verdicts incident=critical
commit 0 2000
incidents skipped 8000 resume=2000 closed
verdicts none
