- name: Keep a bucket for settings
  amazon.aws.s3_bucket:
    name: "{{ settings_bucket }}"
    versioning: true
    tags: "{{ common_tags }}"

# Rendered in memory, so the password is in no file on this machine.
- name: Upload the service's variables
  amazon.aws.s3_object:
    bucket: "{{ settings_bucket }}"
    object: web.env
    mode: put
    content: "{{ lookup('ansible.builtin.template', 'web.env.j2') }}"
  register: settings_upload

- name: Upload the maintenance page
  amazon.aws.s3_object:
    bucket: "{{ settings_bucket }}"
    object: maintenance.html
    mode: put
    src: maintenance.html
