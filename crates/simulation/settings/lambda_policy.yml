world:
  functions: [{name: thumbnails}]
identity: [statement_id, function_name]
bystander: {statement_id: neighbour}
kept: [action, principal]
