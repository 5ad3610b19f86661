# A partition is added while the group is stopped, and the group starts it at `latest`.
topic 1
write 0 100
join
commit 0 100
polls
leave
polls
grow 2
write 1 5000
polls
verdicts uncommitted=warning
join
commit 1 5000
incidents skipped 5000 resume=0 open
verdicts incident=critical
