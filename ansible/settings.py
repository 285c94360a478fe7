"""Run by Ansible's own Python. Prints where Ansible would look for collections and plugins."""

import json
import sys

from ansible.constants import COLLECTIONS_PATHS, COLLECTIONS_SCAN_SYS_PATH, DEFAULT_VARS_PLUGIN_PATH

settings = {
    "collections": COLLECTIONS_PATHS,
    "python": sys.path if COLLECTIONS_SCAN_SYS_PATH else [],
    "vars_plugins": DEFAULT_VARS_PLUGIN_PATH,
}
print("\n" + json.dumps(settings))
