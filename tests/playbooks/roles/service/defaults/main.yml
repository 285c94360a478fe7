port: 2
from_service: service default
