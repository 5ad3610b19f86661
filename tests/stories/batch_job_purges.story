# A job reads, commits and purges behind its own commit, all between two polls.
topic 1
write 0 500
join
commit 0 500
polls
leave
write 0 2000
polls
pause
join
commit 0 2500
purge 0 2500
leave
resume
polls
incidents none
verdicts none
