from_worker: other default
