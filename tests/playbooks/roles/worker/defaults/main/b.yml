from_worker: second
