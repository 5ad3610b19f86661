# A topic that keeps everything can be purged past a running consumer too.
topic 1 retention.ms=-1
write 0 5000
join
commit 0 100
polls
pause
purge 0 3000
commit 0 3100
resume
incidents overtaken 2900 resume=3000 open
verdicts incident=critical
