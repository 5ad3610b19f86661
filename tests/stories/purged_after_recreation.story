# Recreating a topic is no harm, and does not hide a purge that follows.
topic 1
write 0 200
join
commit 0 200
polls
recreate
write 0 5000
commit 0 50
polls
incidents none
pause
purge 0 3000
commit 0 3100
resume
incidents overtaken 2950 resume=3000 open
verdicts incident=critical
