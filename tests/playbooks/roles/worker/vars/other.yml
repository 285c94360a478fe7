owner: other
