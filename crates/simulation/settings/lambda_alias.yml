world:
  functions: [{name: thumbnails}]
identity: [name, function_name]
bystander: {name: neighbour}
