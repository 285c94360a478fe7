- name: put in check mode
  check_mode: true
  amazon.aws.s3_object: &page
    bucket: shop
    object: /site/a b+c é.html
    mode: put
    content: "<p>café</p>\n"
    headers: {Content-Type: text/html, CacheControl: no-cache}
    metadata: {build: "7"}
    permission: public-read
    tags: {team: shop}

- name: put
  amazon.aws.s3_object: *page

- name: put again
  amazon.aws.s3_object: *page

- name: put tags
  amazon.aws.s3_object: {<<: *page, tags: {stage: live}, purge_tags: false}

- name: put without overwriting
  amazon.aws.s3_object: {bucket: shop, object: held, mode: put, content: other, overwrite: never}

- name: put what is there, under other grants and encryption
  amazon.aws.s3_object: &shared {bucket: shop, object: shared, mode: put, content: text}

- name: put only a header
  amazon.aws.s3_object: {<<: *shared, headers: {CacheControl: no-store}}

- name: put bytes
  amazon.aws.s3_object:
    {bucket: shop, object: bytes, mode: put, content_base64: /wAB, encryption_mode: "aws:kms", encryption_kms_key_id: "1111"}

# moto fails to read the ACL of a large object that was given none.
- name: put a large file
  amazon.aws.s3_object: &large {bucket: shop, object: large.zip, mode: put, src: "{{ large }}", permission: public-read}

- name: put a large file again
  amazon.aws.s3_object: *large

- name: create a folder
  amazon.aws.s3_object: {bucket: shop, object: folder, mode: create}

- name: copy
  amazon.aws.s3_object: &copy
    {bucket: spare, object: page, mode: copy, copy_src: {bucket: shop, object: site/a b+c é.html}}

- name: copy again
  amazon.aws.s3_object: *copy

- name: copy a prefix
  amazon.aws.s3_object: {bucket: spare, mode: copy, permission: public-read, copy_src: {bucket: shop, prefix: l}}

- name: get
  amazon.aws.s3_object: &get {bucket: spare, object: large.zip, mode: get, dest: "{{ download }}"}

- name: get again
  amazon.aws.s3_object: *get

- name: get what is missing
  amazon.aws.s3_object: {<<: *get, object: missing}

- name: read text
  amazon.aws.s3_object: {bucket: spare, object: page, mode: getstr}

- name: read a link
  amazon.aws.s3_object: {bucket: spare, object: page, mode: geturl, expiry: 60}

- name: list
  amazon.aws.s3_object: {bucket: shop, mode: list}

- name: list some
  amazon.aws.s3_object: {bucket: shop, mode: list, marker: bytes, max_keys: 2}

- name: delete
  amazon.aws.s3_object: &delete {bucket: shop, object: held, mode: delobj}

- name: delete again
  amazon.aws.s3_object: *delete
