speed: 1
clusters: [{name: shop, instances: 2, tags: {note: "{{ 6 * 7 }}"}}]
task_definitions: [{family: web, images: [example/web:1, example/web:stuck]}]
services: [{name: web, cluster: shop, task_definition: "web:1"}]
images: [{name: example/web:stuck, starts_in: 100000}]
access_keys: [{id: AKIAWRONG, invalid: true}]
