# A job that uses assign() commits as an administrator does. It may have read the records, so the
# leap is recorded and nobody is paged.
topic 1
write 0 10000
commit 0 2000
polls
polls
commit 0 10000
incidents skipped 8000 resume=2000 closed
verdicts none
