# The consumer starts at `latest` some polls after the expiry. By its first commit, the log has grown.
topic 1
write 0 2000
join
commit 0 400
polls
leave
expire
incidents expired 400 resume=400 open
join
polls
write 0 300
polls
commit 0 2000
incidents expired 400 resume=400 closed, skipped 1600 resume=400 open
verdicts incident=critical
