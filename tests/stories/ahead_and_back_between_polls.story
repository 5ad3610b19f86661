# A commit jumps to the end and straight back.
topic 1
write 0 5000
join
commit 0 1000
polls
pause
commit 0 5000
commit 0 1000
resume
incidents skipped 4000 resume=1000 closed
verdicts none
