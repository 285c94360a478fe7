world:
  roles: [{name: worker}, {name: image-builder}]
