# One that is only scheduled for deletion is still there for a task that wants it.
deleting: {recovery_window: 0}
