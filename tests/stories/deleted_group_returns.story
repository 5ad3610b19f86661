# Deleting a group is no harm, until it comes back and starts from the beginning.
topic 1
write 0 5000
join
commit 0 4900
polls
leave
polls
delete-group
polls
incidents none
join
commit 0 10
incidents rewound 4890 resume=4900 open
verdicts incident=warning
