# A task describes the whole alarm, so what it leaves out is removed.
kept:
  - namespace
  - metric_name
  - dimensions
  - statistic
  - period
  - evaluation_periods
  - comparison
  - threshold
  - alarm_actions
