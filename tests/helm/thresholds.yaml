thresholds:
  commit_storm_rate: 2000000
  expiry_page_ratio: 0.3
  expiry_page_seconds: 12h
  expiry_ticket_ratio: 0.6666666666666667
  expiry_ticket_seconds: 2592000
  protect_page_seconds: 600
  retention_page_ratio: 0.2
  retention_page_seconds: 259200
  rewind_page_offsets: 3334
  rewind_page_seconds: 0
