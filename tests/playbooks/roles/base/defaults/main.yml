port: 1
from_base: base default
