- name: Deploy the order queue
  amazon.aws.cloudformation:
    stack_name: "{{ prefix }}-orders"
    template_body: "{{ lookup('ansible.builtin.file', 'stack.yml') }}"
    template_parameters:
      RetentionSeconds: "{{ order_retention_days * 24 * 3600 }}"
    tags: "{{ common_tags }}"
  register: orders_stack
