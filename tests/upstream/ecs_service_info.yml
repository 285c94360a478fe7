- name: list
  community.aws.ecs_service_info: {cluster: shop}

- name: list one
  community.aws.ecs_service_info: {cluster: shop, service: web}

- name: describe all
  check_mode: true
  community.aws.ecs_service_info: {cluster: shop, details: true}

- name: describe one that exists and one that does not
  community.aws.ecs_service_info: {cluster: shop, name: [web, other], details: true, events: false}

- name: list a cluster that does not exist
  community.aws.ecs_service_info: {cluster: nowhere}
