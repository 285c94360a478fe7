owner: base
