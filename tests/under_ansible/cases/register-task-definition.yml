# Written as real roles are: a short module name, every value templated,
# numbers as strings, empty lists, an omitted key and an empty role.
- hosts: localhost
  gather_facts: no
  vars:
    revision: "1"
    app:
      enabled: yes
      family: storefront
      image: example/storefront:41
      cpu: "256"
      reserve: "384"
      ports: [{containerPort: "8080", hostPort: 0}]
      env: [{name: STAGE, value: live}, {name: DEBUG, value: "no"}]
      limits: [{name: nofile, softLimit: "4096", hardLimit: "8192"}]
      links: []
      labels: {team.Name: shop}
  tasks:
    - name: Register the task definition
      ecs_taskdefinition:
        state: present
        family: "{{ app.family }}"
        revision: "{{ revision }}"
        launch_type: EC2
        network_mode: bridge
        memory: 512
        task_role_arn: "{% if app.role is defined %}{{ app.role }}{% endif %}"
        runtime_platform:
          cpuArchitecture: "{{ app.architecture | default('X86_64') }}"
          operatingSystemFamily: LINUX
        volumes: "{{ app.volumes | default([]) }}"
        containers:
          - name: "{{ app.family }}"
            image: "{{ app.image }}"
            essential: "{{ app.enabled }}"
            cpu: "{{ app.cpu }}"
            memory: "{{ app.memory | default(omit) }}"
            memoryReservation: "{{ app.reserve }}"
            portMappings: "{{ app.ports }}"
            environment: "{{ app.env }}"
            ulimits: "{{ app.limits }}"
            links: "{{ app.links }}"
            dockerLabels: "{{ app.labels }}"
            systemControls: "{% if app.sysctl is defined %}{{ app.sysctl }}{% else %}{{ [] }}{% endif %}"
            healthCheck: {command: [CMD-SHELL, "test -e /ready"]}
      register: definition
      when: app.enabled

    - assert:
        that: definition.taskdefinition.revision == revision | int
