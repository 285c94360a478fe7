- name: upload one file
  community.aws.s3_sync: &one
    bucket: shop
    file_root: "{{ site }}/data/all.tar.gz"
    file_change_strategy: checksum
    storage_class: STANDARD_IA

- name: upload it again
  community.aws.s3_sync: *one

- name: upload some
  community.aws.s3_sync:
    bucket: shop
    file_root: "{{ site }}"
    key_prefix: some/
    include: "*.css,*.json"
    exclude: "[ab].css"
    mime_map: {.json: text/plain}
    permission: public-read

- name: mirror in check mode
  check_mode: true
  community.aws.s3_sync: &mirror
    bucket: shop
    file_root: "{{ site }}"
    key_prefix: www
    cache_control: max-age=60
    delete: true

- name: mirror
  community.aws.s3_sync: *mirror

- name: mirror again
  community.aws.s3_sync: *mirror

- name: upload a folder that is not there
  community.aws.s3_sync: {bucket: shop, file_root: "{{ site }}/typo"}
