port: 3
from_worker: first
